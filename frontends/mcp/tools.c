/* The table of tools, and those that run code in a sandbox or start and end one. */
#include "frontends/mcp/tools.h"

#include "common/fields.h"
#include "frontends/mcp/use.h"
#include "service/runtime/work.h"
#include "service/sandboxes/cell.h"
#include "service/sandboxes/command.h"

#include <string.h>

static void on_cell_output(struct cell *cell, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    (void)stream;
    buffer_append(&((struct use *)cell->context)->text, bytes.data, bytes.size);
}

struct rich {
    struct use *use;
    yyjson_val *by_mime_type;
};

/* The plain text of IPython's Markdown, HTML and the like names only their class. */
static struct mayfly_bytes readable_text(yyjson_val *by_mime_type)
{
    static const char placeholder[] = "<IPython.core.display.";
    static const char *const others[] = {"text/markdown", "text/latex", "text/html", "image/svg+xml"};
    struct mayfly_bytes text = json_get_bytes(json_get(by_mime_type, "text/plain"));
    if (text.size && strncmp(text.data, placeholder, strlen(placeholder)) != 0)
        return text;
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (yyjson_is_str(json_get(by_mime_type, others[i])))
            return json_get_bytes(json_get(by_mime_type, others[i]));
    return text;
}

static void add_rich(void *argument)
{
    struct use *use = ((struct rich *)argument)->use;
    yyjson_val *by_mime_type = ((struct rich *)argument)->by_mime_type;
    end_line(&use->text);
    if (add_image(use, "image/png", json_get_bytes(json_get(by_mime_type, "image/png"))) ||
        add_image(use, "image/jpeg", json_get_bytes(json_get(by_mime_type, "image/jpeg"))))
        return;
    struct mayfly_bytes text = readable_text(by_mime_type);
    buffer_append(&use->text, text.data, text.size);
    end_line(&use->text);
}

static void on_cell_result(struct cell *cell, yyjson_doc *by_mime_type, bool is_main)
{
    (void)is_main;
    work_run_if_large(yyjson_doc_get_read_size(by_mime_type), add_rich,
                      &(struct rich){cell->context, yyjson_doc_get_root(by_mime_type)});
}

static void add_exception(void *argument)
{
    const struct cell *cell = argument;
    struct buffer *text = &((struct use *)cell->context)->text;
    const struct buffer *account = cell->traceback.size ? &cell->traceback : &cell->name;
    end_line(text);
    buffer_append(text, account->data, account->size);
}

static bool run_python(struct use *use)
{
    SCOPED(cell_free)
    struct cell cell = {.on_output = on_cell_output, .on_result = on_cell_result, .context = use};
    if (!field_required(use->arguments, "code", &use->error) ||
        !field_bytes(use->arguments, "code", &cell.code, &use->error) || !find_sandbox(use, false) ||
        !cell_run(&cell, use->sandbox, use->caller, &use->error))
        return false;
    use->failed = cell.status != MAYFLY_OK;
    if (use->failed)
        work_run_if_large(cell.traceback.size + cell.name.size, add_exception, &cell);
    return true;
}

static void on_command_output(struct watch *watch, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    (void)stream;
    buffer_append(&((struct use *)watch->context)->text, bytes.data, bytes.size);
}

static void describe_end(struct use *use, const struct watch *watch, double timeout_s)
{
    use->failed = !watch->ended || watch->status != MAYFLY_OK;
    if (use->failed)
        end_line(&use->text);
    const char *cause = watch->status == MAYFLY_MEMORY_LIMIT ? ": out of memory" : "";
    if (watch->status == MAYFLY_TIMEOUT || !watch->ended)
        buffer_printf(&use->text, "[Killed after its limit of %g s.]", timeout_s);
    else if (watch->status == MAYFLY_OUTPUT_LIMIT)
        buffer_append_string(&use->text, "[Killed for writing too much output.]");
    else if (watch->signal)
        buffer_printf(&use->text, "[Killed by signal %d%s.]", watch->signal, cause);
    else if (watch->exit_code)
        buffer_printf(&use->text, "[Exit status %d%s.]", watch->exit_code, cause);
}

static bool run_command(struct use *use)
{
    const char *arguments[] = {"/bin/bash", "-l", "-c", "", NULL};
    if (!field_required(use->arguments, "command", &use->error) ||
        !field_string(use->arguments, "command", &arguments[3], &use->error) || !find_sandbox(use, false))
        return false;
    struct command_request request = {
        .arguments = {arguments, 4}, .timeout_s = use->sandbox->limits.wall_timeout_s, .description = "{}"};
    SCOPED(watch_end) struct watch watch = {.on_output = on_command_output, .context = use};
    if (!command_start(&watch, use->sandbox, &request, use->caller, &use->error))
        return false;
    if (watch_wait(&watch, clock_now_s() + request.timeout_s + 5, &use->error)) {
        describe_end(use, &watch, request.timeout_s);
        return true;
    }
    watch_kill(&watch); /* nobody could find it again */
    return false;
}

static bool create_sandbox(struct use *use)
{
    if (!start_sandbox(use, false))
        return false;
    if (fiber_cancelled_by_now()) { /* nobody will learn its id */
        sandbox_kill(use->sandbox);
        return error_cancelled(&use->error);
    }
    buffer_printf(&use->structured, "{\"sandbox_id\":\"%s\"}", use->sandbox->id);
    buffer_append_string(&use->text, use->structured.data);
    return true;
}

static bool close_sandbox(struct use *use)
{
    const char *id = "";
    if (!field_required(use->arguments, "sandbox_id", &use->error) ||
        !field_string(use->arguments, "sandbox_id", &id, &use->error))
        return false;
    use->sandbox = sandbox_find(use->caller->owner, id);
    buffer_append_string(&use->text,
                         use->sandbox && sandbox_kill(use->sandbox) ? "Closed." : "It was closed already.");
    return true;
}

static const struct tool {
    const char *name;
    bool (*run)(struct use *use);
} tools[] = {
    {"run_python", run_python},   {"run_command", run_command},       {"read_file", read_file},
    {"write_file", write_file},   {"create_sandbox", create_sandbox}, {"close_sandbox", close_sandbox},
    {"run_program", run_program},
};

bool mcp_call_tool(const char *name, yyjson_val *arguments, const struct caller *caller, bool takes_links,
                   struct buffer *result)
{
    const struct tool *tool = NULL;
    for (size_t i = 0; name && i < sizeof tools / sizeof *tools; i++)
        if (strcmp(name, tools[i].name) == 0)
            tool = &tools[i];
    if (!tool)
        return false;

    struct use use = {.arguments = arguments, .caller = caller, .takes_links = takes_links};
    if (!tool->run(&use)) {
        use.failed = true;
        end_line(&use.text);
        buffer_printf(&use.text, "Error: %s", use.error.message);
    }
    if (use.sandbox && use.sandbox->temporary)
        sandbox_kill(use.sandbox);
    sandbox_drop(&use.sandbox);
    write_result(&use, result);
    buffer_free(&use.text);
    buffer_free(&use.blocks);
    buffer_free(&use.structured);
    return true;
}
