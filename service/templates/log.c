/* A build's log is a file with one entry, as E2B's clients take it, on each line. */
#include "service/runtime/work.h"
#include "service/templates/records.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define LINE_START "{\"level\":\""

enum {
    OUTPUT_BYTES_MAX = 4 << 20,
    LOG_BYTES_MAX = 5 << 20, /* the rest is for warnings and errors */
    MESSAGE_BYTES_MAX = 16 << 10,
};

/* From the lowest up. Their first letters tell them apart. */
static const char *const levels[] = {"debug", "info", "warn", "error"};

static int rank_of(const char *level)
{
    int rank = sizeof levels / sizeof *levels - 1;
    while (rank >= 0 && levels[rank][0] != level[0])
        rank--;
    return rank;
}

static void append_entry(struct build *build, const char *level, struct mayfly_bytes message)
{
    struct buffer *text = &build->unwritten;
    size_t had_bytes = text->size;
    if (message.size > MESSAGE_BYTES_MAX)
        message.size = utf8_whole_size((struct mayfly_bytes){message.data, MESSAGE_BYTES_MAX});
    buffer_printf(text, LINE_START "%s\"", level);
    member_time(text, "timestamp", clock_epoch_s());
    member_string(text, "step", build->step);
    member_bytes(text, "message", message);
    buffer_append_string(text, "}\n");
    build->log_bytes += text->size - had_bytes;
}

void build_log(struct build *build, const char *level, struct mayfly_bytes message)
{
    int rank = rank_of(level) < 0 ? rank_of("info") : rank_of(level);
    bool had_room = build->log_bytes < OUTPUT_BYTES_MAX;
    if (had_room || (rank >= rank_of("warn") && build->log_bytes < LOG_BYTES_MAX))
        append_entry(build, levels[rank], message);
    if (had_room && build->log_bytes >= OUTPUT_BYTES_MAX)
        append_entry(
            build, "warn",
            bytes_of_string("The log has reached 4 MiB, so it has only warnings and errors from here"));
}

void build_log_printf(struct build *build, const char *level, const char *format, ...)
{
    SCOPED(buffer_free) struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    build_log(build, level, buffer_bytes(&message));
}

struct log_file {
    char path[PATH_MAX];
    struct buffer text;
    int rank;
    size_t offset, limit;
};

/* A full disk costs the log its entries, and the build goes on. */
static void append_on_thread(void *argument)
{
    const struct log_file *file = argument;
    int fd = open(file->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    off_t end = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
    if (fd >= 0 && !files_write_all(fd, buffer_bytes(&file->text)) && ftruncate(fd, end) != 0)
        report("cannot write %s: %s", file->path, strerror(errno));
    if (fd >= 0)
        close(fd);
}

void build_log_flush(struct build *build)
{
    while (build->unwritten.size) {
        struct log_file file = {.text = build->unwritten};
        build->unwritten = (struct buffer){0};
        records_path(file.path, build->template->id, build->id, ".log");
        work_run(append_on_thread, &file);
        buffer_free(&file.text);
    }
}

static void read_on_thread(void *argument)
{
    struct log_file *file = argument;
    SCOPED(buffer_free) struct buffer whole = {0};
    files_read_whole(&whole, file->path);
    size_t number = 0;
    for (const char *line = buffer_data(&whole), *end; (end = strchr(line, '\n')); line = end + 1) {
        if (strncmp(line, LINE_START, strlen(LINE_START)) != 0 ||
            rank_of(line + strlen(LINE_START)) < file->rank || number++ < file->offset)
            continue;
        if (number - file->offset > file->limit)
            break;
        if (file->text.size)
            buffer_append_byte(&file->text, ',');
        buffer_append(&file->text, line, end - line);
    }
}

bool build_log_read(struct buffer *text, const struct build *build, const char *level, size_t offset,
                    size_t limit, struct mayfly_error *error)
{
    struct log_file file = {.rank = rank_of(level), .offset = offset, .limit = limit};
    if (file.rank < 0 || strcmp(levels[file.rank], level) != 0)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "level must be debug, info, warn or error");
    records_path(file.path, build->template->id, build->id, ".log");
    work_run(read_on_thread, &file);
    buffer_append(text, buffer_data(&file.text), file.text.size);
    buffer_free(&file.text);
    return true;
}
