/* Contexts: each is a runner process in the guest. The default one starts as the template's warm runner. */
#include "common/fields.h"
#include "service/sandboxes/cell.h"
#include "service/sandboxes/files.h"

#include <signal.h>
#include <string.h>

bool context_spawn(struct sandbox *sandbox, struct context *context, struct mayfly_error *error)
{
    SCOPED(document_free) yyjson_doc *variables = value_revive(sandbox->environment);
    SCOPED(string_list_free_all) struct string_list environment = {0};
    environment_add(&environment, yyjson_doc_get_root(variables));
    struct mayfly_command runner = {.environment = environment.items, .directory = context->directory};
    context->process = mayfly_vm_spawn(sandbox->vm, &runner, error);
    context->cell_count = 0;
    context->busy = context->needs_environment = context->needs_seed = false;
    if (context->process)
        mayfly_vm_close_input(sandbox->vm, context->process);
    return context->process;
}

bool context_create(struct sandbox *sandbox, const char *directory, char id[SECRET_SIZE],
                    struct mayfly_error *error)
{
    SCOPED(files_end) struct files files = {0};
    SCOPED(buffer_free) struct buffer path = {0};
    SCOPED(buffer_free) struct buffer inside = {0};
    if (!files_begin(&files, sandbox, false, error))
        return false;
    files_resolve(&path, sandbox, directory ? directory : "", false);
    buffer_printf(&inside, "%s/.", path.data); /* which exists only in a directory, or a link to one */
    if (!files_do(&files, MAYFLY_FILE_STAT, inside.data, error)) {
        if (error->kind == MAYFLY_ERROR_NOT_FOUND || error->kind == MAYFLY_ERROR_INVALID)
            mayfly_fail(error, MAYFLY_ERROR_INVALID, "%s is not a directory that code can run in", path.data);
        return false;
    }
    if (!call_vm(&files.call, error))
        return false;

    unsigned count = 0;
    struct context *context;
    TAILQ_FOREACH (context, &sandbox->contexts, link)
        count++;
    if (count >= CONTEXTS_MAX)
        return mayfly_fail(error, SERVE_ERROR_TOO_MANY, "a sandbox may have at most %d contexts",
                           CONTEXTS_MAX);
    secret_make(id);
    context = context_add(sandbox, id, path.data);
    if (context_spawn(sandbox, context, error))
        return true;
    context_delete(sandbox, context);
    return false;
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
