/* Reads a submission. Like Judge0, it takes a number or a truth value as a string too, and "" for none. */
#include "common/fields.h"
#include "common/job_limits.h"
#include "frontends/judge0/submission.h"
#include "service/runtime/work.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    WORDS_BYTES_MAX = 512,
    GUEST_STACK_KIB = 256 << 10,
    OUTPUT_KIB_MAX = 64 << 10,
};

struct limit_rule limit_rule(enum limit limit)
{
    const struct mayfly_limits server = mayfly_limits_complete(settings.defaults.limits);
    double most_s = settings.max_timeout_s, most_kib = (double)settings.max_memory_mib * 1024;
    double output_kib = ceil((double)server.max_output_bytes / 1024);
    const struct limit_rule rules[LIMITS] = {
        [LIMIT_CPU_S] = {"cpu_time_limit", fmin(5, most_s), 0, most_s, true},
        [LIMIT_EXTRA_S] = {"cpu_extra_time", 0, 0, most_s, true},
        [LIMIT_WALL_S] = {"wall_time_limit", fmin(10, 2 * most_s + 1), 1, 2 * most_s + 1, true},
        [LIMIT_MEMORY_KIB] = {"memory_limit", fmin(128000, most_kib), LIMIT_MEMORY_MIB_MIN * 1000, most_kib,
                              false},
        [LIMIT_STACK_KIB] = {"stack_limit", GUEST_STACK_KIB, 0, GUEST_STACK_KIB, false},
        [LIMIT_PROCESSES] = {"max_processes_and_or_threads", 60, 1, MAYFLY_PROCESSES_MAX - 1, false},
        [LIMIT_FILE_KIB] = {"max_file_size", output_kib, 0, fmax(output_kib, OUTPUT_KIB_MAX), false},
        [LIMIT_RUNS] = {"number_of_runs", 1, 1, RUNS_MAX, false},
    };
    return rules[limit];
}

struct reading {
    yyjson_val *body;
    struct refusal *refusal;
};

/* From here on, a refusal names this field. */
static yyjson_val *turn_to(const struct reading *reading, const char *field)
{
    yyjson_val *value = json_get(reading->body, field);
    reading->refusal->field = field;
    return yyjson_equals_str(value, "") ? NULL : value;
}

static bool refuse(const struct reading *reading, const char *why)
{
    return mayfly_fail(&reading->refusal->error, MAYFLY_ERROR_INVALID, "%s", why);
}

static bool read_number(const struct reading *reading, yyjson_val *value, double *number)
{
    const char *text = json_get_c_string(value);
    char *end = NULL;
    if (text)
        *number = strtod(text, &end);
    return ((text ? !*end : json_get_double(value, number)) && isfinite(*number)) ||
           refuse(reading, "is not a number");
}

static bool read_switch(const struct reading *reading, const char *field, bool *is_on)
{
    yyjson_val *value = turn_to(reading, field);
    *is_on = yyjson_is_true(value) || yyjson_equals_str(value, "true");
    return !value || *is_on || yyjson_is_false(value) || yyjson_equals_str(value, "false") ||
           refuse(reading, "must be true or false");
}

static bool read_text(const struct reading *reading, const char *field, bool is_base64, struct buffer *text)
{
    turn_to(reading, field);
    yyjson_val *value = json_get(reading->body, field); /* an empty expected_output is not an absent one */
    struct mayfly_bytes bytes = json_get_bytes(value);
    if (!value)
        return true;
    if (!yyjson_is_str(value))
        return refuse(reading, "must be a string");
    buffer_append(text, "", 0);
    if (is_base64)
        return base64_decode(text, bytes) || refuse(reading, "is not base64");
    return buffer_append(text, bytes.data, bytes.size);
}

/* Takes one word as a shell would, with its quotes and backslashes, but expands nothing. */
static bool take_word(const char **text, struct buffer *word)
{
    char quote = 0;
    const char *at = *text;
    for (; *at && (quote || !isspace((unsigned char)*at)); at++) {
        if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\", at[1]))))
            buffer_append_byte(word, *++at);
        else if (*at == quote)
            quote = 0;
        else if (!quote && strchr("\"'", *at))
            quote = *at;
        else
            buffer_append_byte(word, *at);
    }
    *text = at;
    return !quote;
}

static bool read_words(const struct reading *reading, const char *field, struct buffer *text,
                       struct string_list *words)
{
    if (!read_text(reading, field, false, text))
        return false;
    if (text->size > WORDS_BYTES_MAX || strlen(buffer_data(text)) != text->size)
        return refuse(reading, "may have at most 512 bytes, and no NUL");
    for (const char *rest = buffer_data(text); *(rest += strspn(rest, " \t\n\v\f\r"));) {
        SCOPED(buffer_free) struct buffer word = {0};
        if (!take_word(&rest, &word))
            return refuse(reading, "has a quote that is not closed");
        string_list_add(words, allocated(strdup(buffer_data(&word))));
    }
    return true;
}

static bool read_limits(const struct reading *reading, struct submission *submission)
{
    for (enum limit limit = 0; limit < LIMITS; limit++) {
        struct limit_rule rule = limit_rule(limit);
        yyjson_val *value = turn_to(reading, rule.name);
        double *number = &submission->limits[limit];
        *number = rule.usual;
        submission->is_asked[limit] = value;
        if (value && !read_number(reading, value, number))
            return false;
        if (*number < rule.minimum || *number > rule.maximum)
            return mayfly_fail(&reading->refusal->error, MAYFLY_ERROR_INVALID,
                               "must be from %.10g to %.10g on this server", rule.minimum, rule.maximum);
        *number = rule.is_seconds ? *number : floor(*number);
        if (!*number && limit != LIMIT_EXTRA_S) { /* which to Judge0 is no limit */
            *number = rule.maximum;
            submission->is_asked[limit] = false;
        }
    }
    return true;
}

static bool read_options(const struct reading *reading, struct submission *submission)
{
    static const char *const per_process[] = {"enable_per_process_and_thread_time_limit",
                                              "enable_per_process_and_thread_memory_limit"};
    for (size_t i = 0; i < 2; i++) {
        bool is_on;
        if (!read_switch(reading, per_process[i], &is_on))
            return false;
        if (is_on)
            return refuse(reading, "cannot be enabled: a limit covers all of a program's processes together");
    }
    if (turn_to(reading, "callback_url"))
        return refuse(reading, "is not supported: poll for the result, or send wait=true");
    return read_switch(reading, "redirect_stderr_to_stdout", &submission->joins_streams) &&
           read_switch(reading, "enable_network", &submission->has_network) &&
           (!submission->has_network || settings.defaults.limits.network ||
            refuse(reading, "is not allowed: this server was started without --allow"));
}

static bool read_language(const struct reading *reading, struct offer *offer)
{
    double id;
    yyjson_val *value = turn_to(reading, "language_id");
    return (value || refuse(reading, "can't be blank")) && read_number(reading, value, &id) &&
           catalog_find(offer, id, &reading->refusal->error);
}

static bool read_program(const struct reading *reading, bool is_base64, struct submission *submission)
{
    struct buffer *texts = submission->texts;
    bool is_multi_file = submission->offer.id == CATALOG_MULTI_FILE;
    bool takes_flags = !is_multi_file && language_get(&submission->offer.language, "compile");
    return read_text(reading, "source_code", is_base64, &texts[TEXT_SOURCE]) &&
           (is_multi_file == !texts[TEXT_SOURCE].size ||
            refuse(reading, is_multi_file ? "must be blank in a multi-file program" : "can't be blank")) &&
           read_text(reading, "additional_files", true, &texts[TEXT_ARCHIVE]) &&
           (!is_multi_file || texts[TEXT_ARCHIVE].size || refuse(reading, "can't be blank")) &&
           read_words(reading, "compiler_options", &texts[TEXT_COMPILER_OPTIONS], &submission->flags) &&
           (takes_flags || !submission->flags.count ||
            refuse(reading, "setting compiler options is only allowed for compiled languages")) &&
           read_words(reading, "command_line_arguments", &texts[TEXT_ARGUMENTS], &submission->arguments) &&
           read_text(reading, "stdin", is_base64, &texts[TEXT_INPUT]) &&
           read_text(reading, "expected_output", is_base64, &texts[TEXT_EXPECTED]);
}

static void free_submission(void *argument)
{
    struct submission *submission = argument;
    for (enum text text = 0; text < TEXTS; text++)
        buffer_free(&submission->texts[text]);
    string_list_free_all(&submission->flags);
    string_list_free_all(&submission->arguments);
    free(submission);
}

struct submission *submission_read(yyjson_val *body, bool is_base64, struct refusal *refusal)
{
    struct submission *submission = allocated(calloc(1, sizeof *submission));
    const struct reading reading = {body, refusal};
    submission->references = 1;
    submission->verdict = VERDICT_QUEUED;
    submission->created_s = clock_epoch_s();
    if (read_language(&reading, &submission->offer) && read_program(&reading, is_base64, submission) &&
        read_limits(&reading, submission) && read_options(&reading, submission))
        return submission;
    free_submission(submission);
    return NULL;
}

size_t submission_size(const struct submission *submission)
{
    size_t size = sizeof *submission;
    for (enum text text = 0; text < (submission->verdict > VERDICT_PROCESSING ? TEXTS : TEXT_OUTPUT); text++)
        size += submission->texts[text].capacity;
    return size;
}

void submission_drop(struct submission *submission)
{
    if (submission && !--submission->references)
        work_run_if_large(submission_size(submission), free_submission, submission);
}
