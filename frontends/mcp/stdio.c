/*
 * `mayfly mcp`: a message on each line of stdin, each answered by a fiber of its own. Threads do the reading
 * and the writing, so calls keep their limits, and can be cancelled, while the client reads nothing.
 */
#include "common/files.h"
#include "common/report.h"
#include "frontends/mcp/mcp.h"
#include "frontends/mcp/protocol.h"
#include "grader/judges/plan_cache.h"
#include "service/jobs/pools.h"
#include "service/runtime/settings.h"
#include "service/runtime/work.h"
#include "service/sandboxes/sandbox.h"

#include <errno.h>
#include <event2/event.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_BYTES = 65536,
    LINE_BYTES_MAX = 256 << 20,
    OPEN_MAX = 256,              /* messages being answered; stdin waits beyond that */
    UNSENT_BYTES_MAX = 64 << 20, /* of replies that the client has not read; the same */
};

struct message {
    yyjson_doc *document; /* NULL if `error` says why not */
    struct mayfly_error error;
    struct fiber *fiber;
    LIST_ENTRY(message) link;
};

static LIST_HEAD(, message) open_messages;
static unsigned open_count;
static struct buffer queued, sending; /* replies; a thread is writing the second */
static int write_error;
static bool input_ended;
static struct fiber_condition changed;                  /* any of the above */
static struct fiber *volatile reader, *volatile writer; /* may still be asleep at exit, which is no leak */
static const char *audit_path;

static const struct flag flags[] = {
    {"audit-log", 0, "FILE", "Append a JSON line for each execution", .string = &audit_path},
    {0},
};

static const struct command_line line = {
    .name = "mcp",
    .description =
        "Serves the Model Context Protocol on stdin and stdout, with tools that run Python and shell\n"
        "commands in VMs. The limits apply to each call. Its sandboxes end when it does.",
    .flags = flags,
    .limits = &settings.defaults,
};

static void answer(void *argument)
{
    struct message *message = argument;
    struct mcp_exchange exchange = {.caller = {.owner = &owner_default, .route = "mcp"}};
    caller_identify(&exchange.caller, NULL, NULL);
    mcp_answer(&exchange, yyjson_doc_get_root(message->document), &message->error);
    if (exchange.reply.size && !fiber_cancelled()) {
        buffer_append(&queued, exchange.reply.data, exchange.reply.size);
        buffer_append_byte(&queued, '\n');
    }
    buffer_free(&exchange.reply);
    yyjson_doc_free(message->document);
    LIST_REMOVE(message, link);
    free(message);
    open_count--;
    fiber_broadcast(&changed);
}

static void write_on_thread(void *error_number)
{
    *(int *)error_number = files_write_all(STDOUT_FILENO, buffer_bytes(&sending)) ? 0 : errno;
}

static void write_replies(void *unused)
{
    (void)unused;
    while (!write_error) {
        while (!queued.size)
            fiber_wait(&changed, FIBER_NEVER);
        sending = queued;
        queued = (struct buffer){0};
        int error_number;
        work_run(write_on_thread, &error_number);
        buffer_free(&sending);
        write_error = error_number;
        fiber_broadcast(&changed);
    }
}

static void cancel_if_asked(yyjson_val *notification)
{
    yyjson_val *id = json_get(json_get(notification, "params"), "requestId");
    if (!id || !yyjson_equals_str(json_get(notification, "method"), "notifications/cancelled"))
        return;
    for (struct message *open = LIST_FIRST(&open_messages); open; open = LIST_NEXT(open, link))
        if (yyjson_equals(id, json_get(yyjson_doc_get_root(open->document), "id")))
            fiber_cancel(open->fiber);
}

static void take_line(const struct buffer *text, bool too_long)
{
    if (!too_long && (!text->size || strspn(text->data, " \t\r") == text->size))
        return;
    struct message *message = allocated(calloc(1, sizeof *message));
    if (too_long)
        mayfly_fail(&message->error, SERVE_ERROR_TOO_LARGE, "a message may be at most %d MiB",
                    LINE_BYTES_MAX >> 20);
    else
        message->document = json_parse(buffer_bytes(text), &message->error);
    cancel_if_asked(yyjson_doc_get_root(message->document));
    while (write_error || open_count >= OPEN_MAX || queued.size + sending.size > UNSENT_BYTES_MAX)
        fiber_wait(&changed, FIBER_NEVER); /* for good, if no reply can be written */
    message->fiber = allocated(fiber_start(answer, message));
    LIST_INSERT_HEAD(&open_messages, message, link);
    open_count++;
}

/* Stdin may be a file, which an event loop cannot wait on. Leaves the text empty at its end. */
static void read_on_thread(void *chunk)
{
    ssize_t size;
    buffer_truncate(chunk, 0);
    while ((size = read(STDIN_FILENO, buffer_reserve(chunk, READ_BYTES), READ_BYTES)) < 0 &&
           (errno == EAGAIN || errno == EINTR))
        poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1);
    if (size > 0)
        buffer_commit(chunk, size);
}

static void read_lines(void *unused)
{
    (void)unused;
    SCOPED(buffer_free) struct buffer chunk = {0};
    SCOPED(buffer_free) struct buffer pending = {0};
    bool too_long = false;
    for (work_run(read_on_thread, &chunk); chunk.size; work_run(read_on_thread, &chunk)) {
        for (const char *next = chunk.data, *end = next + chunk.size; next < end;) {
            const char *line_end = memchr(next, '\n', end - next);
            size_t size = (line_end ? line_end : end) - next;
            too_long = too_long || pending.size + size > LINE_BYTES_MAX;
            if (!too_long)
                buffer_append(&pending, next, size);
            if (!line_end)
                break;
            take_line(&pending, too_long);
            buffer_free(&pending);
            too_long = false;
            next = line_end + 1;
        }
    }
    take_line(&pending, too_long);
    input_ended = true;
    fiber_broadcast(&changed);
}

static void serve(void *unused)
{
    (void)unused;
    while (!write_error && (!input_ended || open_count))
        fiber_wait(&changed, FIBER_NEVER);
    for (struct message *open = LIST_FIRST(&open_messages); open; open = LIST_NEXT(open, link))
        fiber_cancel(open->fiber);
    while (open_count)
        fiber_wait(&changed, FIBER_NEVER);
    sandboxes_shut_down();
    pools_close();
    while (!write_error && queued.size + sending.size)
        fiber_wait(&changed, FIBER_NEVER);
    event_base_loopbreak(fiber_loop());
}

int mcp_main(int argc, char **argv)
{
    struct mayfly_error error;
    options_parse(&line, argc, argv);
    if (!settings_settle(&error))
        options_fail(&line, "%s", error.message);
    pools_follow_images(plan_cache_clear);
    if ((audit_path && !audit_open(audit_path, &error)) || !pools_get(settings.defaults.pool.image, &error))
        return report_error(&error);
    if (!fiber_loop() || !fiber_start(serve, NULL) || !(reader = fiber_start(read_lines, NULL)) ||
        !(writer = fiber_start(write_replies, NULL))) {
        report("cannot start the event loop: %s", strerror(errno));
        return EXIT_INTERNAL;
    }
    event_base_loop(fiber_loop(), EVLOOP_NO_EXIT_ON_EMPTY);
    if (write_error)
        report("cannot write the replies: %s", strerror(write_error));
    return write_error ? EXIT_FAILURE : 0;
}
