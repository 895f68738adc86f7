/*
 * A build's own fiber. `mayfly image template build` makes its image (images/tool/mayfly_image/template), and
 * start_command.c then tries that in a sandbox.
 */
#include "common/fields.h"
#include "service/jobs/image_tool.h"
#include "service/runtime/errors.h"
#include "service/runtime/settings.h"
#include "service/templates/records.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    TOOLS_MAX = 4, /* builds that run their steps at once */
    STEP_MEMORY_MIB = 4096,
    STEPS_MAX = 1000,
};

static unsigned tool_count;
static struct fiber_condition tool_ended;

bool build_fail(struct build *build, const char *format, ...)
{
    if (build->reason[0] || build->finished_s)
        return false;
    struct buffer reason = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&reason, format, arguments);
    va_end(arguments);
    sandbox_set(&build->reason, reason.size ? reason.data : "the build failed");
    buffer_free(&reason);
    return false;
}

/* A line of the audit log for each step. Its code is the step's JSON, and its trace id is the build's id. */
struct steps {
    yyjson_doc *order;
    struct execution execution;
};

static void audit_step(struct steps *steps, const struct build *build)
{
    execution_end(&steps->execution, MAYFLY_OK, NULL, NULL);
    yyjson_val *order = yyjson_doc_get_root(steps->order), *asked = json_get(order, "asked");
    yyjson_val *step = yyjson_arr_get(json_get(asked, "steps"), strtoul(build->step, NULL, 10) - 1);
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_append_byte(&text, '{');
    member_string(&text, "template", build->template->name);
    member_string(&text, "build", build->id);
    member_string(&text, "step", build->step);
    buffer_append_byte(&text, '}');
    SCOPED(document_free) yyjson_doc *metadata = value_revive(text.data);
    struct caller caller = {
        .owner = build->template->owner, .route = BUILD_ROUTE, .metadata = yyjson_doc_get_root(metadata)};
    caller_identify(&caller, NULL, build->id);
    buffer_clear(&text);
    if (step)
        json_write_value(&text, step, 0);
    execution_begin(&steps->execution, &caller,
                    (struct execution_subject){.kind = EXECUTION_BUILD,
                                               .image = json_get_text(order, "image"),
                                               .code = buffer_bytes(&text)});
}

static void take_line(struct build *build, struct steps *steps, struct mayfly_bytes line)
{
    SCOPED(document_free) yyjson_doc *document = json_parse(line, &(struct mayfly_error){0});
    yyjson_val *said = yyjson_doc_get_root(document);
    const char *step = json_get_c_string(json_get(said, "step")),
               *level = json_get_c_string(json_get(said, "level"));
    bool is_next = step && (!steps->execution.begun || strcmp(step, build->step) != 0);
    if (step)
        sandbox_set(&build->step, step);
    if (is_next)
        audit_step(steps, build);
    if (level)
        build_log(build, level, json_get_bytes(json_get(said, "message")));
    if (json_get(said, "failure"))
        build_fail(build, "%s", yyjson_get_str(json_get(said, "failure")) ?: "");
    if (json_get(said, "result")) {
        free(build->outcome);
        build->outcome = value_keep(json_get(said, "result"), "{}");
    }
}

/* However long the builds of others take, each key can have one of its own running. */
static bool must_wait(const struct build *build)
{
    return tool_count >= TOOLS_MAX && build->template->owner->uses[USE_IMAGE_TOOLS];
}

static bool make_image(struct build *build)
{
    if (must_wait(build))
        build_log_printf(build, "info", "Waiting for a turn: the server runs %d builds at once", TOOLS_MAX);
    build_log_flush(build);
    while (must_wait(build) && !fiber_cancelled())
        fiber_wait(&tool_ended, FIBER_NEVER);
    if (fiber_cancelled())
        return false;
    struct image_tool tool = {0};
    struct mayfly_error error;
    if (!image_tool_start(&tool, (const char *[]){"template", "build", NULL}, buffer_bytes(&build->order),
                          &error))
        return build_fail(build, "%s", error.message);
    tool_count++;
    build->template->owner->uses[USE_IMAGE_TOOLS]++;
    struct steps steps = {.order = value_revive(build->order.data)};
    while (image_tool_read(&tool)) {
        for (struct mayfly_bytes line; image_tool_take_line(&tool, &line);)
            take_line(build, &steps, line);
        build_log_flush(build);
    }
    if (!image_tool_end(&tool))
        build_fail(build, "`mayfly image` ended without a result: the server's stderr may say why");
    int status = fiber_cancelled() ? EXECUTION_CANCELLED : build->reason[0] ? MAYFLY_ERROR : MAYFLY_OK;
    execution_end(&steps.execution, status, NULL, NULL);
    yyjson_doc_free(steps.order);
    tool_count--;
    build->template->owner->uses[USE_IMAGE_TOOLS]--;
    fiber_broadcast(&tool_ended);
    return !build->reason[0];
}

/* No client sees the build end before its log is whole and its record is on disk. */
static void finish(struct build *build)
{
    struct mayfly_error error;
    if (build->reason[0])
        build_log_printf(build, "error", "Build failed: %s", build->reason);
    else
        build_log_printf(build, "info", "Build finished, took %.1fs", shared_clock_s(0) - build->created_s);
    build_log_flush(build);
    {
        FIBER_LOCKED(&templates_lock);
        build->finished_s = build->template->updated_s = shared_clock_s(build->template->updated_s);
        if (!build->template->is_deleted && !records_write(build->template, &error) && !build->reason[0])
            sandbox_set(&build->reason, error.message);
        build->template->is_unwritten = true;
        SCOPED(sandbox_drop) struct sandbox *snapshot = snapshot_find(NULL, build->snapshot_id);
        if (snapshot && build->reason[0])
            sandbox_kill(snapshot);
        build->state = build->reason[0] ? BUILD_FAILED : BUILD_READY;
        build->fiber = NULL;
    }
    uploads_sweep();
}

static void run(void *argument)
{
    struct build *build = argument;
    if (build->asked_cores > 1)
        build_log_printf(build, "warn", "%" PRIu64 " cores were asked for, but a Mayfly sandbox has one",
                         build->asked_cores);
    bool has_image = make_image(build);
    buffer_free(&build->order);
    if (has_image) {
        sandbox_set(&build->step, "finalize");
        build_try(build);
    }
    finish(build);
}

static void write_limits(struct buffer *order, const struct build *build)
{
    member_json(order, "limits", "{");
    member_number(order, "memory_mib",
                  fmax(build->memory_mib, fmin(STEP_MEMORY_MIB, settings.max_memory_mib)));
    member_number(order, "disk_mib", build->disk_mib);
    member_number(order, "timeout_s", settings.max_timeout_s);
    member_strings(order, "allow", &settings.defaults.allow);
    member_strings(order, "allow_private", &settings.defaults.allow_private);
    buffer_append_byte(order, '}');
}

static bool write_base(struct buffer *order, const struct owner *owner, yyjson_val *asked,
                       struct mayfly_error *error)
{
    const char *image = "", *template = "";
    if (!field_string(asked, "fromImage", &image, error) ||
        !field_string(asked, "fromTemplate", &template, error))
        return false;
    if (!image[0] == !template[0])
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "a build needs either \"fromImage\" or \"fromTemplate\"");
    SCOPED(starter_free) struct starter starter = {0};
    bool is_elsewhere = template[0] && starter_node(owner, template);
    if (template[0] && !is_elsewhere && !starter_look_up(&starter, owner, template, error))
        return false;
    if (is_elsewhere || (starter.snapshot && !starter.build))
        return mayfly_fail(error, SERVE_ERROR_UNSUPPORTED, "Mayfly cannot build a template on a snapshot");
    member_string(order, "image", starter.image ?: image);
    member_json(order, "parent", starter.build ? starter.build->outcome : "null");
    return true;
}

static bool write_order(struct buffer *order, const struct build *build, yyjson_val *asked,
                        struct mayfly_error *error)
{
    yyjson_val *steps = json_get(asked, "steps");
    if (steps && (!yyjson_is_arr(steps) || yyjson_arr_size(steps) > STEPS_MAX))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"steps\" must be an array of at most %d",
                           STEPS_MAX);
    buffer_append_byte(order, '{');
    member_string(order, "template", build->template->id);
    member_string(order, "owner", build->template->owner->name);
    member_string(order, "default_image", settings.defaults.pool.image);
    member_strings(order, "registries", &settings.registries);
    member_bool(order, "namespaces", settings.defaults.pool.namespaces);
    member_value(order, "asked", asked);
    write_limits(order, build);
    member_json(order, "uploads", "[");
    uploads_write(order, build);
    buffer_append_byte(order, ']');
    bool has_base = write_base(order, build->template->owner, asked, error);
    buffer_append_byte(order, '}');
    return has_base;
}

/* If another node is needed and is down, the build stays waiting, so that its start can be tried again. */
static bool fetch_base(const struct build *build, const char *template, struct mayfly_error *error)
{
    const struct owner *owner = build->template->owner;
    SCOPED(starter_free) struct starter starter = {0};
    return !node_name() || !template[0] || starter_node(owner, template) ||
           starter_fetch(&starter, owner, template, false, error) ||
           (error->kind != SERVE_ERROR_NODE_DOWN && error->kind != SERVE_ERROR_CANCELLED);
}

bool build_start(const struct owner *caller, const char *template, const char *id, yyjson_val *asked,
                 struct mayfly_error *error)
{
    builds_expire();
    struct build *build = build_look_up(caller, template, id, error);
    if (!build || !fetch_base(build, json_get_text(asked, "fromTemplate"), error) ||
        !(build = build_look_up(caller, template, id, error))) /* it may have gone meanwhile */
        return false;
    if (!build_is_own(build) && !build->finished_s)
        return mayfly_fail(error, SERVE_ERROR_NODE_DOWN, "the build belongs to the node %s", build->node);
    if (templates_are_closing())
        return mayfly_fail(error, SERVE_ERROR_OVERLOADED, "the server is stopping");
    if (build->state != BUILD_WAITING)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the build is not waiting to be started%s%.400s",
                           build->reason[0] ? ": " : "", build->reason);
    if (!write_order(&build->order, build, asked, error)) {
        /* Its client will not try again, and others may be waiting for it. */
        buffer_free(&build->order);
        build_fail(build, "%s", error->message);
        build_end_early(build);
        return false;
    }
    build->fiber = allocated(fiber_start(run, build));
    build->state = BUILD_BUILDING;
    build->template->is_unwritten = true;
    return true;
}
