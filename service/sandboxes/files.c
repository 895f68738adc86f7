/* Asks the guest kernel for one file operation at a time, and turns its errno into an error. */
#include "service/sandboxes/files.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/report.h"
#include "service/runtime/work.h"

static void forget_answer(struct files *files)
{
    for (size_t i = 0; i < files->entry_count; i++) {
        free((char *)files->entries[i].name);
        free((char *)files->entries[i].target);
    }
    free(files->entries);
    files->entries = NULL;
    files->entry_count = 0;
    buffer_free(&files->content);
}

struct answer {
    struct files *files;
    const struct mayfly_event *event;
};

static void copy_answer(void *argument)
{
    struct files *files = ((struct answer *)argument)->files;
    const struct mayfly_event *event = ((struct answer *)argument)->event;
    buffer_append(&files->content, event->bytes.data, event->bytes.size);
    files->entries = allocated(calloc(event->entry_count + 1, sizeof *files->entries));
    files->entry_count = event->entry_count;
    for (size_t i = 0; i < event->entry_count; i++) {
        files->entries[i] = event->entries[i];
        files->entries[i].name = allocated(strdup(event->entries[i].name));
        files->entries[i].target = allocated(strdup(event->entries[i].target));
    }
}

static void on_event(struct call *call, const struct mayfly_event *event)
{
    struct files *files = (struct files *)call;
    if (event->type == MAYFLY_EVENT_NEWS && files->watcher && event->request == files->watcher) {
        files->has_news = true;
        fiber_wake(call->fiber);
    }
    if (event->type != MAYFLY_EVENT_FILE || files->answered || event->request != files->request)
        return;
    work_run_if_large(event->bytes.size + event->entry_count * sizeof *event->entries, copy_answer,
                      &(struct answer){files, event});
    files->answered = true;
    files->error_number = event->error_number;
    fiber_wake(call->fiber);
}

bool files_begin(struct files *files, struct sandbox *sandbox, bool as_root, struct mayfly_error *error)
{
    files->call.on_event = on_event;
    files->user.is_root = as_root;
    files->answered = true;
    return call_begin(&files->call, sandbox, error);
}

/* Groups matter little to a file's maker, so the two usual users are not looked up. */
bool files_begin_as(struct files *files, struct sandbox *sandbox, const char *user,
                    struct mayfly_error *error)
{
    bool as_root = user && strcmp(user, "root") == 0;
    return files_begin(files, sandbox, as_root, error) &&
           (!user || !user[0] || as_root || user_find(&files->user, sandbox, user, files->accounts, error));
}

void files_end(struct files *files)
{
    call_end(&files->call);
    user_free(&files->user);
    forget_answer(files);
}

void files_locate(const struct files *files, struct buffer *absolute, const char *path)
{
    user_resolve(absolute, &files->user, files->call.sandbox, path);
}

void files_resolve(struct buffer *absolute, const struct sandbox *sandbox, const char *path, bool as_root)
{
    user_resolve(absolute, &(struct user){.is_root = as_root}, sandbox, path);
}

bool files_check_kernel(struct files *files, const char *feature, struct mayfly_error *error)
{
    struct mayfly_vm *vm = call_vm(&files->call, error);
    return vm && mayfly_vm_check_kernel(vm, feature, error);
}

bool files_fail_unanswered(struct mayfly_error *error)
{
    return mayfly_fail(error, SERVE_ERROR_NOT_RUNNING, "the sandbox's kernel no longer answers as it should");
}

static bool fail_as_guest_did(const struct files *files, const char *path, struct mayfly_error *error)
{
    switch (files->error_number) {
    case ENOENT:
        return mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND, "path '%.400s' does not exist", path);
    case EEXIST:
        return mayfly_fail(error, SERVE_ERROR_CONFLICT, "path '%.400s' already exists", path);
    case EISDIR:
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "path '%.400s' is a directory", path);
    case EFBIG:
        return mayfly_fail(error, SERVE_ERROR_TOO_LARGE,
                           "path '%.400s' is larger than the %llu MiB that can be read", path,
                           (files->max_bytes ? files->max_bytes : FILE_BYTES_MAX) / (1ULL << 20));
    case ENOSPC:
    case ENOMEM:
        return mayfly_fail(
            error, SERVE_ERROR_NO_SPACE, "no room for '%.400s': files count against the sandbox's %s limit",
            path, files->error_number == ENOSPC && files->call.sandbox->limits.disk_mib ? "disk" : "memory");
    default:
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "path '%.400s': %s", path,
                           strerror(files->error_number));
    }
}

struct question {
    struct files *files;
    const struct mayfly_file_request *request;
};

static void ask(void *argument)
{
    struct question *question = argument;
    question->files->request = mayfly_vm_file(question->files->call.sandbox->vm, question->request);
}

bool files_perform(struct files *files, struct mayfly_file_request request, struct mayfly_error *error)
{
    files->error_number = 0;
    if (strlen(request.file.path) >= PATH_MAX || (request.new_path && strlen(request.new_path) >= PATH_MAX))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a path may be at most %d bytes", PATH_MAX - 1);
    if (!call_vm(&files->call, error))
        return false;
    forget_answer(files);
    request.as_root = files->user.is_root;
    request.user = user_ids(&files->user);
    request.anywhere = files->anywhere;
    request.max_bytes = request.max_bytes ?: files->max_bytes ?: FILE_BYTES_MAX;
    call_submit(&files->call, request.file.content.size, ask, &(struct question){files, &request});
    files->answered = false;

    double deadline_s = clock_now_s() + FILES_ANSWER_S;
    while (!files->answered && clock_now_s() < deadline_s)
        if (!call_sleep(&files->call, deadline_s, error) && !files->answered)
            return false;
    if (files->answered && files->error_number)
        return fail_as_guest_did(files, request.file.path, error);
    bool gives_entry = request.operation == MAYFLY_FILE_STAT || request.operation == MAYFLY_FILE_FOLLOW;
    return (files->answered && (!gives_entry || files->entry_count == 1)) || files_fail_unanswered(error);
}

bool files_do(struct files *files, enum mayfly_file_operation operation, const char *path,
              struct mayfly_error *error)
{
    return files_perform(files, (struct mayfly_file_request){.operation = operation, .file.path = path},
                         error);
}

bool files_write(struct files *files, const char *path, struct mayfly_bytes content,
                 struct mayfly_error *error)
{
    return files_perform(files,
                         (struct mayfly_file_request){.operation = MAYFLY_FILE_WRITE,
                                                      .file = {.path = path, .content = content}},
                         error);
}

bool files_move(struct files *files, const char *path, const char *new_path, struct mayfly_error *error)
{
    return files_perform(
        files,
        (struct mayfly_file_request){.operation = MAYFLY_FILE_MOVE, .file.path = path, .new_path = new_path},
        error);
}
