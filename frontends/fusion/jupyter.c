/* SandboxFusion's POST /run_jupyter: the cells run one after another in a sandbox that ends with the call. */
#include "common/fields.h"
#include "common/job_limits.h"
#include "frontends/fusion/fusion.h"
#include "service/jobs/job.h"
#include "service/runtime/work.h"
#include "service/sandboxes/cell.h"
#include "service/sandboxes/files.h"

#define DEFAULT_TOTAL_S 45

struct notebook {
    struct request *request;
    yyjson_val *body, *cells;
    struct asked_limits asked;
    double cell_s, total_s;
    struct job_files files;
    struct string_list fetch_files;
    bool is_sound;

    struct sandbox *sandbox;
    struct cell cell;                            /* the latest */
    struct buffer output, error_output, display; /* of that cell */
    double used_s;
    int ending; /* the status that kept the cells from all being run, or MAYFLY_OK */
    struct buffer why, reply;
};

static bool read_cells(struct notebook *notebook, struct mayfly_error *error)
{
    const char *kernel = "python3";
    if (!field_string(notebook->body, "kernel", &kernel, error))
        return false;
    if (strcmp(kernel, "python3") != 0)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "the kernel \"%.40s\" is not supported: only python3 is", kernel);
    notebook->cells = json_get(notebook->body, "cells");
    bool are_strings = yyjson_is_arr(notebook->cells);
    yyjson_arr_iter cells = yyjson_arr_iter_with(notebook->cells);
    for (yyjson_val *code; (code = yyjson_arr_iter_next(&cells));)
        are_strings &= yyjson_is_str(code);
    return are_strings || mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"cells\" must be an array of strings");
}

static void read_notebook(void *argument)
{
    struct notebook *notebook = argument;
    struct mayfly_error *error = &notebook->request->error;
    yyjson_val *body = notebook->body;
    notebook->total_s = fmin(DEFAULT_TOTAL_S, settings.max_timeout_s);
    notebook->is_sound = read_cells(notebook, error) &&
                         field_number(body, "cell_timeout", 0, LIMIT_SECONDS_MAX, &notebook->cell_s, error) &&
                         field_seconds(body, "total_timeout", &notebook->total_s, error) &&
                         fusion_read_memory(body, &notebook->asked, error) &&
                         job_files_read(&notebook->files, body, error) &&
                         field_strings(body, "fetch_files", &notebook->fetch_files, error) &&
                         caller_read(&notebook->request->caller, body, error);
    notebook->asked.limits.timeout_s = notebook->total_s;
}

static bool start_sandbox(struct notebook *notebook, struct mayfly_error *error)
{
    if (!settings_check_limits(&notebook->asked.limits, error))
        return false;
    struct sandbox *sandbox = notebook->sandbox = sandbox_new(notebook->request->caller.owner);
    sandbox_set(&sandbox->image, settings_image_with_packages());
    sandbox->limits = notebook->asked.limits;
    settings_equip_sandbox(&sandbox->limits, sandbox->image, notebook->asked.has_disk);
    sandbox->temporary = true;
    sandbox->timeout_s = settings.max_life_s;
    return sandbox_start(sandbox, NULL, error);
}

static bool write_files(struct notebook *notebook, struct mayfly_error *error)
{
    SCOPED(files_end) struct files files = {0};
    bool written = files_begin(&files, notebook->sandbox, false, error);
    for (size_t i = 0; written && i < notebook->files.count; i++) {
        SCOPED(buffer_free) struct buffer path = {0};
        files_resolve(&path, notebook->sandbox, notebook->files.files[i].path, false);
        written = files_write(&files, path.data, notebook->files.files[i].content, error);
    }
    return written;
}

static void on_output(struct cell *cell, enum mayfly_stream stream, struct mayfly_bytes text)
{
    struct notebook *notebook = cell->context;
    buffer_append(stream == MAYFLY_STDOUT ? &notebook->output : &notebook->error_output, text.data,
                  text.size);
}

struct display {
    struct buffer *list;
    yyjson_doc *by_mime_type;
};

static void write_display(void *argument)
{
    const struct display *display = argument;
    buffer_append_string(display->list, display->list->size ? "," : "");
    json_write_value(display->list, yyjson_doc_get_root(display->by_mime_type), 0);
}

static void on_result(struct cell *cell, yyjson_doc *by_mime_type, bool is_main)
{
    (void)is_main;
    struct notebook *notebook = cell->context;
    work_run_if_large(yyjson_doc_get_read_size(by_mime_type), write_display,
                      &(struct display){&notebook->display, by_mime_type});
}

static void write_cell(void *argument)
{
    struct notebook *notebook = argument;
    const struct cell *cell = &notebook->cell;
    struct buffer *reply = &notebook->reply;
    json_write_item(reply);
    buffer_append_byte(reply, '{');
    member_bytes(reply, "stdout", buffer_bytes(&notebook->output));
    member_bytes(reply, "stderr", buffer_bytes(&notebook->error_output));
    buffer_printf(reply, ",\"display\":[%s],\"error\":[", buffer_data(&notebook->display));
    if (cell->status != MAYFLY_OK) {
        buffer_append_byte(reply, '{');
        member_bytes(reply, "ename", buffer_bytes(&cell->name));
        member_bytes(reply, "evalue", buffer_bytes(&cell->value));
        member_json(reply, "traceback", "[");
        json_write_string(reply, buffer_bytes(&cell->traceback), 0);
        buffer_append_string(reply, "]}");
    }
    buffer_append_string(reply, "]}");
}

/* An exception lets the later cells run, as in Jupyter. A limit, or the loss of the variables, does not. */
static void notice_ending(struct notebook *notebook)
{
    const struct cell *cell = &notebook->cell;
    const struct context *context = context_find(notebook->sandbox, DEFAULT_CONTEXT);
    if (cell->status == MAYFLY_TIMEOUT || cell->status == MAYFLY_OUTPUT_LIMIT ||
        (cell->status != MAYFLY_OK && (!context || !context->process))) {
        notebook->ending = cell->status;
        buffer_append(&notebook->why, cell->value.data, cell->value.size);
    } else if (notebook->reply.size > JSON_GROWTH_MAX * notebook->sandbox->limits.max_output_bytes) {
        notebook->ending = MAYFLY_OUTPUT_LIMIT;
        buffer_append_string(&notebook->why, "the cells together gave too much output");
    }
}

static bool run_cell(struct notebook *notebook, struct mayfly_bytes code, struct mayfly_error *error)
{
    struct cell *cell = &notebook->cell;
    double limit_s = fmin(fmax(notebook->total_s - notebook->used_s, 0.001), notebook->cell_s ?: INFINITY);
    cell_free(cell);
    buffer_clear(&notebook->output);
    buffer_clear(&notebook->error_output);
    buffer_clear(&notebook->display);
    *cell = (struct cell){code,
                          .timeout_s = limit_s,
                          .wall_timeout_s = limit_s,
                          .on_output = on_output,
                          .on_result = on_result,
                          .context = notebook};
    if (!cell_run(cell, notebook->sandbox, &notebook->request->caller, error))
        return false;
    if (cell->status >= MAYFLY_INTERNAL_ERROR) /* which says nothing of the code */
        return mayfly_fail(
            error, cell->status == EXECUTION_CANCELLED ? SERVE_ERROR_CANCELLED : MAYFLY_ERROR_INTERNAL, "%s",
            buffer_data(&cell->value));
    notebook->used_s += cell->usage.wall_ms / 1000;
    size_t size = notebook->output.size + notebook->error_output.size + notebook->display.size +
                  cell->name.size + cell->value.size + cell->traceback.size;
    if (!request_reserve_reply(notebook->request, JSON_GROWTH_MAX * size))
        return false;
    work_run_if_large(size, write_cell, notebook);
    notice_ending(notebook);
    return true;
}

struct fetched {
    struct buffer *reply;
    const char *path;
    struct mayfly_bytes content;
};

static void write_fetched(void *argument)
{
    const struct fetched *fetched = argument;
    member_base64(fetched->reply, fetched->path, fetched->content);
}

/* As in /run_code, a path that is not a file is left out, and all the files together have a limit. */
static bool fetch_files(struct notebook *notebook, struct mayfly_error *error)
{
    SCOPED(files_end) struct files files = {.max_bytes = FILE_BYTES_MAX};
    if (!files_begin(&files, notebook->sandbox, true, error))
        return false;
    for (size_t i = 0; i < notebook->fetch_files.count; i++) {
        const char *name = notebook->fetch_files.items[i];
        SCOPED(buffer_free) struct buffer path = {0};
        files_resolve(&path, notebook->sandbox, name, false);
        if (!files_do(&files, MAYFLY_FILE_READ, path.data, error)) {
            if (error->kind != MAYFLY_ERROR_NOT_FOUND && error->kind != MAYFLY_ERROR_INVALID)
                return false;
            continue;
        }
        if (!request_reserve_reply(notebook->request, 2 * files.content.size))
            return false;
        work_run_if_large(files.content.size, write_fetched,
                          &(struct fetched){&notebook->reply, name, buffer_bytes(&files.content)});
        files.max_bytes = fmax(1, (double)files.max_bytes - (double)files.content.size);
    }
    return true;
}

/* SandboxFusion's driver is the program that feeds the cells to Jupyter. */
static void write_ending(struct notebook *notebook)
{
    struct buffer *reply = &notebook->reply;
    bool timed_out = notebook->ending == MAYFLY_TIMEOUT;
    member_string(reply, "status", notebook->ending ? "Failed" : "Success");
    member_bytes(reply, "message", buffer_bytes(&notebook->why));
    member_json(reply, "executor_pod_name", "null");
    member_json(reply, "driver", "{");
    member_string(reply, "status", timed_out ? "TimeLimitExceeded" : "Finished");
    member_number(reply, "execution_time", notebook->used_s);
    member_json(reply, "return_code", timed_out ? "null" : notebook->ending ? "1" : "0");
    member_string(reply, "stdout", "");
    member_bytes(reply, "stderr", buffer_bytes(&notebook->why));
    buffer_append_string(reply, "}}");
}

static bool run_notebook(struct notebook *notebook, struct mayfly_error *error)
{
    if (!start_sandbox(notebook, error) || !write_files(notebook, error))
        return false;
    buffer_append_string(&notebook->reply, "{\"cells\":[");
    yyjson_arr_iter cells = yyjson_arr_iter_with(notebook->cells);
    for (yyjson_val *code; !notebook->ending && (code = yyjson_arr_iter_next(&cells));)
        if (!run_cell(notebook, json_get_bytes(code), error))
            return false;
    buffer_append_string(&notebook->reply, "],\"files\":{");
    if (!notebook->ending && !fetch_files(notebook, error))
        return false;
    buffer_append_byte(&notebook->reply, '}');
    write_ending(notebook);
    return true;
}

static void free_notebook(void *argument)
{
    struct notebook *notebook = argument;
    struct buffer *texts[] = {&notebook->output, &notebook->error_output, &notebook->display, &notebook->why,
                              &notebook->reply};
    for (size_t i = 0; i < sizeof texts / sizeof(struct buffer *); i++)
        buffer_free(texts[i]);
    cell_free(&notebook->cell);
    job_files_free(&notebook->files);
    string_list_free(&notebook->fetch_files);
}

bool fusion_run_jupyter(struct request *request)
{
    struct notebook notebook = {.request = request, .body = request_large_json(request)};
    if (!notebook.body)
        return false;
    work_run_if_large(request_body(request).size, read_notebook, &notebook);
    bool has_run = notebook.is_sound && run_notebook(&notebook, &request->error);
    if (notebook.sandbox)
        sandbox_kill(notebook.sandbox);
    sandbox_drop(&notebook.sandbox);
    if (has_run)
        request_reply_json(request, HTTP_OK, &notebook.reply);
    work_run_if_large(request_body(request).size, free_notebook, &notebook);
    return has_run;
}
