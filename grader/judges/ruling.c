/* Reads the end of a checker's or an interactor's job by its protocol. */
#include "grader/judges/ruling.h"

#include "grader/formats/source.h"

#include <math.h>
#include <stdlib.h>

#define MESSAGE_BYTES_MAX 600
#define KATTIS_MESSAGE RULING_FEEDBACK "judgemessage.txt"
#define KATTIS_SCORE RULING_FEEDBACK "score.txt"
#define KATTIS_SHARE RULING_FEEDBACK "score_multiplier.txt"

enum exit_code {
    TESTLIB_OK = 0,
    TESTLIB_WRONG_ANSWER = 1,
    TESTLIB_WRONG_FORMAT = 2,
    TESTLIB_DIRT = 4,
    TESTLIB_POINTS = 7,
    TESTLIB_UNEXPECTED_END = 8,
    KATTIS_ACCEPTED = 42,
    KATTIS_WRONG_ANSWER = 43,
};

const char *const *ruling_files(enum jury_protocol protocol, bool interacts)
{
    static const char *const kattis[] = {KATTIS_MESSAGE, KATTIS_SCORE, KATTIS_SHARE, NULL};
    static const char *const testlib[] = {RULING_OUTPUT, NULL};
    return protocol == JURY_KATTIS ? kattis : protocol == JURY_TESTLIB && interacts ? testlib : NULL;
}

static struct mayfly_bytes fetched(const struct mayfly_result *result, const char *path)
{
    for (size_t i = 0; i < result->file_count; i++) {
        if (strcmp(result->files[i].path, path) == 0)
            return result->files[i].content;
    }
    return (struct mayfly_bytes){0};
}

/* A log, like a traceback, gives its conclusion last. */
static void add_to_message(struct ruling *ruling, struct mayfly_bytes text)
{
    if (!text.size || !(text = source_trimmed(text)).size)
        return;
    struct mayfly_bytes start = {0};
    bytes_split(&text, &start, text.size > MESSAGE_BYTES_MAX ? text.size - MESSAGE_BYTES_MAX : 0);
    buffer_printf(&ruling->message, "%s%s", ruling->message.size ? ": " : "", start.size ? "..." : "");
    buffer_append(&ruling->message, text.data, text.size);
}

static void note_missing_module(struct ruling *ruling, struct mayfly_bytes errors)
{
    static const char words[] = "\nModuleNotFoundError: No module named '";
    const char *found = errors.size ? memmem(errors.data, errors.size, words, strlen(words)) : NULL;
    if (found)
        buffer_append(&ruling->missing_module, found + strlen(words), strcspn(found + strlen(words), ".'"));
}

static void read_failure(struct ruling *ruling, const struct mayfly_result *result)
{
    struct outcome cause = {0};
    guest_record_failure(&cause, result, 0);
    ruling->kind = RULING_FAILED;
    add_to_message(ruling, buffer_bytes(&cause.details[DETAIL_ERROR]));
    add_to_message(ruling, result->status == MAYFLY_OK && !guest_message(result, "failed", 1)
                               ? bytes_of_string("exited with status 0")
                               : buffer_bytes(&cause.details[DETAIL_MESSAGE]));
    add_to_message(ruling, result->error_output);
    buffer_append(&ruling->missing_module, cause.missing_module.data, cause.missing_module.size);
    if (!ruling->missing_module.size)
        note_missing_module(ruling, result->error_output);
    outcome_free(&cause);
}

/* Python, Java and Node exit with 1 after an exception, and Go with 2. To testlib those are rejections. */
static bool shows_an_exception(struct mayfly_bytes errors)
{
    return source_find_line(errors, "Traceback (most recent call last):") ||
           source_find_line(errors, "Exception in thread ") || source_find_line(errors, "Node.js v") ||
           source_find_line(errors, "goroutine 1 [");
}

static enum ruling_kind kind_for_testlib(const struct mayfly_result *result)
{
    int code = result->exit_code;
    /* quitf(_pc(N), ...) exits with N, which may be 0 or any other of the codes. */
    if (code == TESTLIB_POINTS || source_find_line(result->error_output, "partially correct ("))
        return RULING_POINTS;
    if (code == TESTLIB_OK)
        return RULING_ACCEPTED;
    bool rejects = code == TESTLIB_WRONG_ANSWER || code == TESTLIB_WRONG_FORMAT || code == TESTLIB_DIRT ||
                   code == TESTLIB_UNEXPECTED_END;
    return rejects && !shows_an_exception(result->error_output) ? RULING_REJECTED : RULING_FAILED;
}

static enum ruling_kind kind_of(enum jury_protocol protocol, const struct mayfly_result *result)
{
    if (protocol == JURY_FUNCTION && guest_reply(result, "accepted", 1))
        return RULING_ACCEPTED;
    if (protocol == JURY_FUNCTION)
        return guest_reply(result, "rejected", 1) ? RULING_REJECTED : RULING_FAILED;
    if (result->status != MAYFLY_OK && (result->status != MAYFLY_ERROR || result->detail[0]))
        return RULING_FAILED;
    if (protocol == JURY_TESTLIB)
        return kind_for_testlib(result);
    if (result->exit_code == KATTIS_ACCEPTED)
        return RULING_ACCEPTED;
    return result->exit_code == KATTIS_WRONG_ANSWER ? RULING_REJECTED : RULING_FAILED;
}

static void read_score(struct ruling *ruling, const struct mayfly_result *result)
{
    struct mayfly_bytes share = fetched(result, KATTIS_SHARE);
    struct mayfly_bytes text = share.size ? share : fetched(result, KATTIS_SCORE);
    if (!text.size)
        return;
    char *end;
    double number = strtod(text.data, &end);
    ruling->score = (struct test_score){.is_given = true, .is_share = share.size > 0, .number = number};
    if (end != text.data && !end[strspn(end, " \t\r\n")] && isfinite(number) &&
        (!share.size || (number >= 0 && number <= 1)))
        return;
    ruling->kind = RULING_FAILED;
    add_to_message(ruling, bytes_of_string("it wrote a score that is not valid"));
    add_to_message(ruling, text);
}

void ruling_read(struct ruling *ruling, enum jury_protocol protocol, const struct mayfly_result *result)
{
    ruling->kind = kind_of(protocol, result);
    ruling->timed_out = result->status == MAYFLY_TIMEOUT;
    ruling->cpu_ms = result->usage.cpu_ms;
    struct mayfly_bytes output = fetched(result, RULING_OUTPUT), feedback = fetched(result, KATTIS_MESSAGE);
    buffer_append(&ruling->output, output.data, output.size);
    if (ruling->kind == RULING_FAILED)
        read_failure(ruling, result);
    else if (ruling->kind == RULING_ACCEPTED)
        read_score(ruling, result);
    else if (protocol != JURY_FUNCTION)
        add_to_message(ruling, feedback.size ? feedback : result->error_output);
}

void ruling_free(struct ruling *ruling)
{
    buffer_free(&ruling->message);
    buffer_free(&ruling->missing_module);
    buffer_free(&ruling->output);
    *ruling = (struct ruling){0};
}
