/* Turns a job's result into one of Judge0's statuses. */
#include "frontends/judge0/submission.h"

#include <ctype.h>
#include <signal.h>

const char *verdict_description(enum verdict verdict)
{
    static const char *const names[VERDICTS_END] = {
        [VERDICT_QUEUED] = "In Queue",
        [VERDICT_PROCESSING] = "Processing",
        [VERDICT_ACCEPTED] = "Accepted",
        [VERDICT_WRONG] = "Wrong Answer",
        [VERDICT_TIME_LIMIT] = "Time Limit Exceeded",
        [VERDICT_COMPILE_ERROR] = "Compilation Error",
        [VERDICT_SIGSEGV] = "Runtime Error (SIGSEGV)",
        [VERDICT_SIGXFSZ] = "Runtime Error (SIGXFSZ)",
        [VERDICT_SIGFPE] = "Runtime Error (SIGFPE)",
        [VERDICT_SIGABRT] = "Runtime Error (SIGABRT)",
        [VERDICT_NONZERO_EXIT] = "Runtime Error (NZEC)",
        [VERDICT_OTHER] = "Runtime Error (Other)",
        [VERDICT_INTERNAL_ERROR] = "Internal Error",
        [VERDICT_EXEC_FORMAT] = "Exec Format Error",
    };
    return names[verdict];
}

void verdict_write(struct buffer *text, enum verdict verdict)
{
    buffer_printf(text, "{\"id\":%d,\"description\":\"%s\"}", verdict, verdict_description(verdict));
}

/* Judge0 uses Ruby's rstrip, which takes NULs too. */
static struct mayfly_bytes strip_end(struct mayfly_bytes text)
{
    const unsigned char *data = text.data;
    while (text.size && (!data[text.size - 1] || isspace(data[text.size - 1])))
        text.size--;
    return text;
}

static struct mayfly_bytes take_line(struct mayfly_bytes *text)
{
    const char *end = memchr(text->data, '\n', text->size);
    struct mayfly_bytes line = *text;
    bytes_split(text, &line, end ? (size_t)(end + 1 - (const char *)text->data) : text->size);
    return strip_end(line);
}

static bool outputs_match(struct mayfly_bytes output, struct mayfly_bytes expected)
{
    while (output.size || expected.size) {
        struct mayfly_bytes given = take_line(&output), wanted = take_line(&expected);
        if (given.size != wanted.size || memcmp(given.data, wanted.data, given.size) != 0)
            return false;
    }
    return true;
}

static void keep(struct buffer *text, struct mayfly_bytes bytes, size_t most)
{
    if (bytes.size && most)
        buffer_append(text, bytes.data, bytes.size < most ? bytes.size : most);
}

static enum verdict judge_compilation(struct submission *submission, const struct program *program)
{
    struct buffer *said = &submission->texts[TEXT_COMPILE_OUTPUT];
    if (program->compilation.status == MAYFLY_TIMEOUT)
        buffer_append_string(said, "Compilation time limit exceeded.");
    else if (program->compilation.status != MAYFLY_ERROR || !said->size)
        buffer_printf(said, "%s%s\n", said->size ? "\n" : "", program_why_not_ready(program));
    return VERDICT_COMPILE_ERROR;
}

static enum verdict explain(struct submission *submission, enum verdict verdict, const char *message)
{
    buffer_append_string(&submission->texts[TEXT_MESSAGE], message);
    return verdict;
}

static enum verdict judge_failure(struct submission *submission, const struct mayfly_result *result)
{
    struct buffer *message = &submission->texts[TEXT_MESSAGE];
    int signal = submission->signal;
    if (result->status == MAYFLY_TIMEOUT) {
        bool had_cpu_left = result->usage.cpu_ms < submission->limits[LIMIT_CPU_S] * 1000;
        return explain(submission, VERDICT_TIME_LIMIT,
                       had_cpu_left ? "Time limit exceeded (wall clock)" : "Time limit exceeded");
    }
    if (result->status == MAYFLY_MEMORY_LIMIT)
        return explain(submission, VERDICT_OTHER, "Memory limit exceeded");
    if (signal) {
        buffer_printf(message, "Caught fatal signal %d", signal);
        return signal == SIGSEGV   ? VERDICT_SIGSEGV
               : signal == SIGXFSZ ? VERDICT_SIGXFSZ
               : signal == SIGFPE  ? VERDICT_SIGFPE
               : signal == SIGABRT ? VERDICT_SIGABRT
                                   : VERDICT_OTHER;
    }
    if (result->status != MAYFLY_ERROR)
        return explain(submission, VERDICT_OTHER, result->detail);
    buffer_printf(message, "Exited with error status %d%s%s", result->exit_code, *result->detail ? ": " : "",
                  result->detail);
    submission->exit_code = result->exit_code;
    return VERDICT_NONZERO_EXIT;
}

enum verdict verdict_judge(struct submission *submission, const struct job *job)
{
    const struct mayfly_result *result = &job->result;
    struct buffer *texts = submission->texts;
    for (enum text text = TEXT_OUTPUT; text < TEXTS; text++)
        buffer_free(&texts[text]);
    submission->has_run = false;
    if (result->status == MAYFLY_INTERNAL_ERROR)
        return explain(submission, VERDICT_INTERNAL_ERROR, result->detail);
    keep(&texts[TEXT_COMPILE_OUTPUT], program_message(&job->built), SIZE_MAX);
    if (!program_is_ready(&job->built))
        return judge_compilation(submission, &job->built);

    size_t most = submission->limits[LIMIT_FILE_KIB] * 1024;
    keep(&texts[TEXT_OUTPUT], result->output, most);
    keep(&texts[TEXT_ERROR_OUTPUT], result->error_output, most);
    submission->has_run = true;
    submission->signal = mayfly_result_signal(result);
    if (result->status == MAYFLY_OUTPUT_LIMIT || result->output.size > most ||
        result->error_output.size > most) {
        submission->signal = SIGXFSZ;
        return explain(submission, VERDICT_SIGXFSZ, "The output is larger than max_file_size");
    }
    if (result->status != MAYFLY_OK)
        return judge_failure(submission, result);
    const struct buffer *expected = &texts[TEXT_EXPECTED];
    return !expected->data || outputs_match(result->output, buffer_bytes(expected)) ? VERDICT_ACCEPTED
                                                                                    : VERDICT_WRONG;
}
