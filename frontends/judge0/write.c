/* Writes the fields of a submission. They are those of Judge0 1.13.1, and its client fails on any other. */
#include "frontends/judge0/submission.h"

enum field {
    FIELD_TEXTS = 0,
    FIELD_LIMITS = FIELD_TEXTS + TEXTS,
    FIELD_TOKEN = FIELD_LIMITS + LIMITS,
    FIELD_STATUS,
    FIELD_STATUS_ID,
    FIELD_LANGUAGE,
    FIELD_LANGUAGE_ID,
    FIELD_CREATED,
    FIELD_JOINS_STREAMS,
    FIELD_NETWORK,
    FIELD_PER_PROCESS_TIME,
    FIELD_PER_PROCESS_MEMORY,
    FIELD_CALLBACK,
    FIELD_FINISHED,
    FIELD_TIME, /* this and the rest are null unless the program has run */
    FIELD_WALL_TIME,
    FIELD_MEMORY,
    FIELD_EXIT_CODE,
    FIELD_EXIT_SIGNAL,
    FIELDS,
};

static const char *name_of(unsigned field)
{
    static const char *const names[FIELDS] = {
        [TEXT_SOURCE] = "source_code",
        [TEXT_INPUT] = "stdin",
        [TEXT_EXPECTED] = "expected_output",
        [TEXT_ARCHIVE] = "additional_files",
        [TEXT_COMPILER_OPTIONS] = "compiler_options",
        [TEXT_ARGUMENTS] = "command_line_arguments",
        [TEXT_OUTPUT] = "stdout",
        [TEXT_ERROR_OUTPUT] = "stderr",
        [TEXT_COMPILE_OUTPUT] = "compile_output",
        [TEXT_MESSAGE] = "message",
        [FIELD_TOKEN] = "token",
        [FIELD_STATUS] = "status",
        [FIELD_STATUS_ID] = "status_id",
        [FIELD_LANGUAGE] = "language",
        [FIELD_LANGUAGE_ID] = "language_id",
        [FIELD_CREATED] = "created_at",
        [FIELD_JOINS_STREAMS] = "redirect_stderr_to_stdout",
        [FIELD_NETWORK] = "enable_network",
        [FIELD_PER_PROCESS_TIME] = "enable_per_process_and_thread_time_limit",
        [FIELD_PER_PROCESS_MEMORY] = "enable_per_process_and_thread_memory_limit",
        [FIELD_CALLBACK] = "callback_url",
        [FIELD_FINISHED] = "finished_at",
        [FIELD_TIME] = "time",
        [FIELD_WALL_TIME] = "wall_time",
        [FIELD_MEMORY] = "memory",
        [FIELD_EXIT_CODE] = "exit_code",
        [FIELD_EXIT_SIGNAL] = "exit_signal",
    };
    return names[field] ?: limit_rule(field - FIELD_LIMITS).name;
}

bool fields_read(const char *names, uint64_t *fields, struct mayfly_error *error)
{
    *fields = 0;
    if (!names || !names[strspn(names, ",")])
        names = "token,time,memory,stdout,stderr,compile_output,message,status";
    while (*(names += strspn(names, ","))) {
        struct mayfly_bytes name = {names, strcspn(names, ",")};
        uint64_t named = 0;
        for (unsigned field = 0; field < FIELDS; field++)
            if (bytes_equal_string(name, "*") || bytes_equal_string(name, name_of(field)))
                named |= UINT64_C(1) << field;
        if (!named)
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "invalid fields: [%.*s]", (int)name.size, names);
        *fields |= named;
        names += name.size;
    }
    return true;
}

static bool write_text(struct buffer *text, const struct submission *submission, enum text which,
                       bool is_base64)
{
    const struct buffer *value = &submission->texts[which];
    bool is_words = which == TEXT_COMPILER_OPTIONS || which == TEXT_ARGUMENTS;
    if (!value->data) {
        member_json(text, name_of(which), "null");
    } else if (which == TEXT_ARCHIVE || (is_base64 && !is_words)) {
        member_base64(text, name_of(which), buffer_bytes(value));
    } else {
        json_write_key(text, name_of(which));
        return json_write_string(text, buffer_bytes(value), 0) || is_words || which == TEXT_MESSAGE;
    }
    return true;
}

/* Judge0 writes times as strings. A job may take less than their last place, but never none. */
static void write_seconds(struct buffer *text, const char *name, double seconds)
{
    json_write_key(text, name);
    buffer_printf(text, "\"%.3f\"", seconds > 0 && seconds < 0.001 ? 0.001 : seconds);
}

static void write_other(struct buffer *text, const struct submission *submission, enum verdict verdict,
                        enum field field)
{
    const char *name = name_of(field);
    switch (field) {
    case FIELD_TOKEN:
        return member_string(text, name, submission->token);
    case FIELD_STATUS:
        json_write_key(text, name);
        return verdict_write(text, verdict);
    case FIELD_STATUS_ID:
        return member_number(text, name, verdict);
    case FIELD_LANGUAGE:
        member_json(text, name, "{");
        catalog_write_offer(text, &submission->offer);
        return buffer_append_byte(text, '}');
    case FIELD_LANGUAGE_ID:
        return member_number(text, name, submission->offer.id);
    case FIELD_CREATED:
        return member_time(text, name, submission->created_s);
    case FIELD_JOINS_STREAMS:
        return member_bool(text, name, submission->joins_streams);
    case FIELD_NETWORK:
        return member_bool(text, name, submission->has_network);
    case FIELD_PER_PROCESS_TIME:
    case FIELD_PER_PROCESS_MEMORY:
        return member_bool(text, name, false);
    case FIELD_FINISHED:
        return member_time(text, name, submission->finished_s);
    case FIELD_TIME:
        return write_seconds(text, name, submission->usage.cpu_ms / 1000);
    case FIELD_WALL_TIME:
        return write_seconds(text, name, submission->usage.wall_ms / 1000);
    case FIELD_MEMORY:
        return member_number(text, name, submission->usage.memory_kib);
    case FIELD_EXIT_CODE:
        return member_number(text, name, submission->exit_code);
    case FIELD_EXIT_SIGNAL:
        return member_number(text, name, submission->signal);
    default:
        if (limit_rule(field - FIELD_LIMITS).is_seconds)
            return write_seconds(text, name, submission->limits[field - FIELD_LIMITS]);
        return member_number(text, name, submission->limits[field - FIELD_LIMITS]);
    }
}

static bool is_null(const struct submission *submission, enum verdict verdict, unsigned field)
{
    bool is_outcome = field >= FIELD_FINISHED || (field >= TEXT_OUTPUT && field < TEXTS);
    if (field == FIELD_CALLBACK || (is_outcome && verdict <= VERDICT_PROCESSING))
        return true;
    return (field >= FIELD_TIME && !submission->has_run) ||
           (field == FIELD_EXIT_SIGNAL && !submission->signal);
}

bool submission_write(struct buffer *text, const struct submission *submission, enum verdict verdict,
                      uint64_t fields, bool is_base64)
{
    bool is_exact = true;
    buffer_append_byte(text, '{');
    for (unsigned field = 0; field < FIELDS; field++) {
        if (!(fields >> field & 1))
            continue;
        if (is_null(submission, verdict, field))
            member_json(text, name_of(field), "null");
        else if (field < FIELD_LIMITS)
            is_exact &= write_text(text, submission, field, is_base64);
        else
            write_other(text, submission, verdict, field);
    }
    buffer_append_byte(text, '}');
    return is_exact;
}
