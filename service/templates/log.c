/* A build's log is a file with one entry, as E2B's clients take it, on each line. */
#include "common/hash.h"
#include "service/runtime/work.h"
#include "service/templates/records.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LINE_START "{\"level\":\""

enum {
    OUTPUT_BYTES_MAX = 4 << 20,
    LOG_BYTES_MAX = 5 << 20, /* the rest is for warnings and errors */
    MESSAGE_BYTES_MAX = 16 << 10,
    MARKS = 256,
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

/* A place in a log, with the number of entries of `rank` or above that come before it. */
struct mark {
    char build[UUID_SIZE];
    int rank;
    size_t count;
    off_t byte;
};

struct reading {
    char path[PATH_MAX];
    struct mark mark; /* where it starts; it is moved up to the first entry that is wanted */
    size_t offset, limit;
    struct buffer text;
};

static void read_on_thread(void *argument)
{
    struct reading *reading = argument;
    FILE *file = fopen(reading->path, "re");
    if (!file)
        return;
    struct mark at = reading->mark;
    char *line = NULL;
    size_t capacity = 0;
    fseeko(file, at.byte, SEEK_SET);
    for (ssize_t size; at.count < reading->offset + reading->limit &&
                       (size = getline(&line, &capacity, file)) > 0 && line[size - 1] == '\n';) {
        bool counts = strncmp(line, LINE_START, strlen(LINE_START)) == 0 &&
                      rank_of(line + strlen(LINE_START)) >= at.rank;
        at.byte += size;
        at.count += counts;
        if (at.count <= reading->offset) {
            reading->mark = at;
        } else if (counts) {
            if (reading->text.size)
                buffer_append_byte(&reading->text, ',');
            buffer_append(&reading->text, line, size - 1);
        }
    }
    free(line);
    fclose(file);
}

bool build_log_read(struct buffer *text, const struct build *build, const char *level, size_t offset,
                    size_t limit, struct mayfly_error *error)
{
    /* A client polls with a growing offset, so a reading goes on from where the last one began. */
    static struct mark marks[MARKS];
    struct reading reading = {.mark.rank = rank_of(level), .offset = offset, .limit = limit};
    if (reading.mark.rank < 0 || strcmp(levels[reading.mark.rank], level) != 0)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "level must be debug, info, warn or error");
    memcpy(reading.mark.build, build->id, UUID_SIZE);
    struct mark *last = &marks[hash64(build->id, strlen(build->id), reading.mark.rank) % MARKS];
    if (strcmp(last->build, build->id) == 0 && last->rank == reading.mark.rank && last->count <= offset)
        reading.mark = *last;
    records_path(reading.path, build->template->id, build->id, ".log");
    work_run(read_on_thread, &reading);
    *last = reading.mark;
    buffer_append(text, buffer_data(&reading.text), reading.text.size);
    buffer_free(&reading.text);
    return true;
}
