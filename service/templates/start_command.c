/* The end of a build: a first sandbox, in which the start command runs until the ready command succeeds. */
#include "common/fields.h"
#include "service/runtime/settings.h"
#include "service/sandboxes/command.h"
#include "service/templates/template.h"

#include <string.h>

#define READY_S 600
#define FIRST_RETRY_S 0.05
#define LAST_RETRY_S 2

enum {
    TAIL_BYTES = 2048
};

/* One run of the start command or of the ready command. */
struct run {
    struct watch watch;
    struct build *build;
    const char *label; /* of its lines in the log; NULL to keep them out */
    struct buffer line, tail;
};

static void end_line(struct run *run)
{
    if (run->label && run->line.size)
        build_log_printf(run->build, "info", "[%s] %s", run->label, run->line.data);
    buffer_clear(&run->line);
}

static void on_output(struct watch *watch, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    (void)stream;
    struct run *run = watch->context;
    buffer_append(&run->tail, bytes.data, bytes.size);
    if (run->tail.size > TAIL_BYTES)
        buffer_consume(&run->tail, run->tail.size - TAIL_BYTES);
    for (const char *byte = bytes.data, *end = byte + bytes.size; byte < end; byte++) {
        if (*byte != '\n')
            buffer_append_byte(&run->line, *byte ?: ' ');
        if (*byte == '\n' || run->line.size == TAIL_BYTES)
            end_line(run);
    }
    fiber_wake(watch->call.fiber);
}

static void run_end(struct run *run)
{
    watch_end(&run->watch);
    end_line(run);
    buffer_free(&run->line);
    buffer_free(&run->tail);
}

/* `start` has the user, the folder and the variables that the template had at the end of its steps. */
static bool run_begin(struct run *run, struct sandbox *sandbox, yyjson_val *start, const char *prelude,
                      const char *command)
{
    SCOPED(buffer_free) struct buffer script = {0};
    SCOPED(buffer_free) struct buffer description = {0};
    buffer_printf(&script, "%s%s", prelude, command);
    buffer_append_string(&description, "{\"config\":{\"cmd\":\"/bin/bash\",\"args\":[\"-l\",\"-c\",");
    json_write_c_string(&description, command);
    buffer_append_string(&description, "]}}");
    const char *words[] = {"/bin/bash", "-l", "-c", script.data, NULL};
    struct command_request request = {
        .arguments = {words, 4},
        .environment = json_get(start, "environment"),
        .directory = json_get_text(start, "directory"),
        .user = json_get_text(start, "runs_as"),
        .description = description.data,
    };
    struct caller caller = {.owner = sandbox->owner, .route = BUILD_ROUTE};
    struct mayfly_error error;
    caller_identify(&caller, NULL, NULL);
    run->watch = (struct watch){.on_output = on_output, .context = run};
    return command_start(&run->watch, sandbox, &request, &caller, &error) ||
           build_fail(run->build, "cannot run '%.200s': %s", command, error.message);
}

static bool has_failed(const struct run *run)
{
    return run->watch.ended && (run->watch.exit_code || run->watch.signal);
}

static bool check_start(const struct run *start)
{
    return !has_failed(start) ||
           build_fail(start->build, "start command failed: %s %d\n%s",
                      start->watch.signal ? "signal" : "exit status",
                      start->watch.signal ?: start->watch.exit_code, buffer_data(&start->tail));
}

/* Sleeps until the deadline, or until the ready command has ended if `to_its_end`. */
static bool await(const struct run *start, struct run *ready, double deadline_s, bool to_its_end)
{
    struct mayfly_error error;
    for (;;) {
        build_log_flush(ready->build);
        if (!check_start(start))
            return false;
        if ((to_its_end && ready->watch.ended) || clock_now_s() >= deadline_s)
            return true;
        if (!call_sleep(&ready->watch.call, deadline_s, &error))
            return build_fail(ready->build, "while its start command ran, %s", error.message);
    }
}

static bool await_ready(const struct run *start, struct sandbox *sandbox, yyjson_val *plan)
{
    struct build *build = start->build;
    double limit_s = fmin(READY_S, settings.max_timeout_s), deadline_s = clock_now_s() + limit_s;
    SCOPED(buffer_free) struct buffer said = {0};
    build_log_printf(build, "info", "Waiting for template to be ready: %s", json_get_text(plan, "ready"));
    for (double retry_s = FIRST_RETRY_S; clock_now_s() < deadline_s;
         retry_s = fmin(2 * retry_s, LAST_RETRY_S)) {
        SCOPED(run_end) struct run ready = {.build = build};
        if (!run_begin(&ready, sandbox, plan, json_get_text(plan, "prelude"), json_get_text(plan, "ready")) ||
            !await(start, &ready, deadline_s, true))
            return false;
        if (ready.watch.ended && !has_failed(&ready))
            return true;
        if (ready.tail.size && strcmp(ready.tail.data, buffer_data(&said)) != 0) {
            build_log_printf(build, "info", "[ready] %s", ready.tail.data);
            buffer_clear(&said);
            buffer_append_string(&said, ready.tail.data);
        }
        if (!await(start, &ready, fmin(deadline_s, clock_now_s() + retry_s), false))
            return false;
    }
    return build_fail(build, "ready command timed out after %g s\n%s%s", limit_s, buffer_data(&said),
                      buffer_data(&start->tail));
}

static bool run_start_command(struct build *build, struct sandbox *sandbox, yyjson_val *plan)
{
    SCOPED(run_end) struct run start = {.build = build, .label = "start"};
    const char *command = json_get_text(plan, "command");
    if (command[0])
        build_log_printf(build, "info", "Running start command: %s", command);
    if ((command[0] && !run_begin(&start, sandbox, plan, "", command)) || !await_ready(&start, sandbox, plan))
        return false;
    if (command[0])
        build_log_printf(build, "info",
                         "Each sandbox gets a copy of these processes, with their present seeds and secrets");
    build_log_printf(build, "info", "Template is ready");
    return true;
}

static bool take_snapshot(struct build *build, struct sandbox *sandbox)
{
    struct mayfly_error error;
    SCOPED(sandbox_drop) struct sandbox *snapshot = snapshot_take(sandbox, "", true, &error);
    if (!snapshot)
        return build_fail(build, "%s", error.message);
    SCOPED(buffer_free) struct buffer mark = {0};
    buffer_printf(&mark, TEMPLATE_IMAGE_PREFIX "%s", build->template->id);
    sandbox_set(&snapshot->made_from, mark.data);
    snapshot->temporary = false;
    sandbox_list(snapshot);
    memcpy(build->snapshot_id, snapshot->id, TOKEN_SIZE);
    return snapshot_keep(snapshot, &error) || build_fail(build, "%s", error.message);
}

bool build_try(struct build *build)
{
    SCOPED(document_free) yyjson_doc *document = value_revive(build->outcome);
    yyjson_val *outcome = yyjson_doc_get_root(document), *plan = json_get(outcome, "start");
    SCOPED(sandbox_drop) struct sandbox *sandbox = sandbox_new(build->template->owner);
    sandbox->temporary = true;
    sandbox->timeout_s = settings.max_life_s;
    sandbox->limits = settings.defaults.limits;
    sandbox->limits.network = NULL;
    sandbox_set(&sandbox->image, json_get_text(outcome, "image"));
    settings_equip_sandbox(&sandbox->limits, sandbox->image, true);
    build_equip(build, sandbox);
    struct mayfly_error error;
    if (!sandbox_start(sandbox, NULL, &error))
        return build_fail(build, "the template's first sandbox did not start: %s", error.message);
    bool done =
        !yyjson_obj_size(plan) || (run_start_command(build, sandbox, plan) && take_snapshot(build, sandbox));
    sandbox_kill(sandbox);
    return done;
}
