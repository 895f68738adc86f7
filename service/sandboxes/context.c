/* Contexts: each is a runner process in the guest. The default one starts as the template's warm runner. */
#include "common/fields.h"
#include "service/sandboxes/cell.h"
#include "service/sandboxes/files.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#define LISTED_LANGUAGE "javascript"
#define SHOWN_BYTES 300 /* of what an interpreter that cannot start has printed */

bool context_spawn(struct sandbox *sandbox, struct context *context, struct mayfly_error *error)
{
    SCOPED(document_free) yyjson_doc *variables = value_revive(sandbox->environment);
    SCOPED(string_list_free_all) struct string_list environment = {0};
    environment_add(&environment, yyjson_doc_get_root(variables));
    struct mayfly_command runner = {
        .environment = environment.items, .directory = context->directory, .as_root = context->as_root};
    context->process = mayfly_vm_spawn(sandbox->vm, &runner, error);
    context->cell_count = 0;
    context->busy = context->needs_environment = context->needs_seed = false;
    if (context->process)
        mayfly_vm_close_input(sandbox->vm, context->process);
    return context->process;
}

const char *context_language(const char *name, struct mayfly_error *error)
{
    static const char *const names[][2] = {
        {DEFAULT_LANGUAGE, "py"}, {"bash", "sh"}, {"javascript", "js"}, {"typescript", "ts"}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcasecmp(name, names[i][0]) == 0 || strcasecmp(name, names[i][1]) == 0)
            return names[i][0];
    mayfly_fail(error, SERVE_ERROR_UNSUPPORTED,
                "Mayfly does not support the language '%.40s' in cells, only python, bash, javascript and "
                "typescript",
                name);
    return NULL;
}

static struct context *add_context(struct sandbox *sandbox, const char *id, const char *language,
                                   const char *directory, struct mayfly_error *error)
{
    unsigned count = 0;
    struct context *context;
    TAILQ_FOREACH (context, &sandbox->contexts, link)
        count++;
    if (count >= CONTEXTS_MAX) {
        mayfly_fail(error, SERVE_ERROR_TOO_MANY, "a sandbox may have at most %d contexts", CONTEXTS_MAX);
        return NULL;
    }
    context = context_add(sandbox, id, directory);
    snprintf(context->language, sizeof context->language, "%s", language);
    return context;
}

static void keep_output(struct cell *cell, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    struct buffer *output = cell->context;
    (void)stream;
    if (output->size < SHOWN_BYTES)
        buffer_append(output, bytes.data, bytes.size);
}

static void drop_result(struct cell *cell, yyjson_doc *by_mime_type, bool is_main)
{
    (void)cell, (void)by_mime_type, (void)is_main;
}

/* Only the guest knows whether it has a language, so an empty cell asks it. A context that fails is removed.
 */
static bool try_context(struct sandbox *sandbox, const char *id, const struct caller *caller,
                        struct mayfly_error *error)
{
    SCOPED(buffer_free) struct buffer output = {0};
    SCOPED(cell_free)
    struct cell cell = {.code = bytes_of_string(""),
                        .context_id = id,
                        .is_uncounted = true,
                        .on_output = keep_output,
                        .context = &output,
                        .on_result = drop_result};
    if (!cell_run(&cell, sandbox, caller, error))
        return false;
    if (cell.status == MAYFLY_OK || cell.status == EXECUTION_CANCELLED)
        return true;
    context_reset(sandbox, id, true, error);
    return mayfly_fail(error, MAYFLY_ERROR_INVALID, "%.150s%s%.*s", buffer_data(&cell.value),
                       output.size ? "\n" : "", SHOWN_BYTES, buffer_data(&output));
}

static bool check_directory(struct files *files, const char *path, struct mayfly_error *error)
{
    SCOPED(buffer_free) struct buffer inside = {0};
    buffer_printf(&inside, "%s/.", path); /* which exists only in a directory, or a link to one */
    if (files_do(files, MAYFLY_FILE_STAT, inside.data, error))
        return true;
    if (files->error_number == EACCES && !files->user.is_root) {
        files->user.is_root = true;
        return check_directory(files, path, error);
    }
    if (error->kind == MAYFLY_ERROR_NOT_FOUND || error->kind == MAYFLY_ERROR_INVALID)
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "%s is not a directory that code can run in", path);
    return false;
}

bool context_create(struct sandbox *sandbox, const char *language, const char *directory,
                    const struct caller *caller, char id[TOKEN_SIZE], struct mayfly_error *error)
{
    SCOPED(files_end) struct files files = {0};
    SCOPED(buffer_free) struct buffer path = {0};
    if (!files_begin(&files, sandbox, false, error))
        return false;
    files_resolve(&path, sandbox, directory ? directory : "", false);
    if (!check_directory(&files, path.data, error) || !call_vm(&files.call, error))
        return false;
    token_make(id);
    struct context *context = add_context(sandbox, id, language, path.data, error);
    if (!context)
        return false;
    context->as_root = files.user.is_root;
    if (context_spawn(sandbox, context, error))
        return strcmp(language, DEFAULT_LANGUAGE) == 0 || try_context(sandbox, id, caller, error);
    context_delete(sandbox, context);
    return false;
}

const char *context_default(struct sandbox *sandbox, const char *language, const struct caller *caller,
                            struct mayfly_error *error)
{
    if (strcmp(language, DEFAULT_LANGUAGE) == 0)
        return DEFAULT_CONTEXT;
    SCOPED(call_end) struct call call = {0};
    if (!call_begin(&call, sandbox, error) || !call_vm(&call, error))
        return NULL;
    bool exists =
        context_find(sandbox, language) || (add_context(sandbox, language, language, SANDBOX_HOME, error) &&
                                            try_context(sandbox, language, caller, error));
    return exists ? language : NULL;
}

static void note_javascript(void *found, const char *entry)
{
    *(bool *)found |= strcmp(entry, LISTED_LANGUAGE) == 0;
}

void contexts_add_defaults(struct sandbox *sandbox)
{
    struct mayfly_error ignored;
    bool found = false;
    if (!context_find(sandbox, LISTED_LANGUAGE))
        mayfly_image_languages(sandbox->image, note_javascript, &found, &ignored);
    struct context *context =
        found ? add_context(sandbox, LISTED_LANGUAGE, LISTED_LANGUAGE, SANDBOX_HOME, &ignored) : NULL;
    if (!context)
        return;
    /* Clients take the last of the list for the one that they have just made. */
    TAILQ_REMOVE(&sandbox->contexts, context, link);
    TAILQ_INSERT_AFTER(&sandbox->contexts, context_find(sandbox, DEFAULT_CONTEXT), context, link);
}

bool context_reset(struct sandbox *sandbox, const char *id, bool remove, struct mayfly_error *error)
{
    SCOPED(call_end) struct call call = {0};
    struct mayfly_vm *vm = call_begin(&call, sandbox, error) ? call_vm(&call, error) : NULL;
    if (!vm)
        return false;
    struct context *context = context_find(sandbox, id);
    if (!context)
        return mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND, "the sandbox has no context %s", id);
    if (context->process)
        mayfly_vm_signal(vm, context->process, SIGKILL, true);
    context->process = 0;
    context->busy = false;
    if (remove && strcmp(id, DEFAULT_CONTEXT) != 0)
        context_delete(sandbox, context);
    return true;
}
