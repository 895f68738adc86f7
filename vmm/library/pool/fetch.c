/* Fetches one file or listing at a time, so that each request's limit is what remains of the job's. */
#include "fetch.h"
#include "command.h"
#include "result.h"
#include "vmm/library/list.h"
#include "vmm/library/vm/vm.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define FETCHED_BYTES_MAX VM_FILE_BYTES_DEFAULT
#define FETCHED_NAMES_MAX 10000
#define FETCH_TIMEOUT_S 20 /* many times what the most files and bytes take */
#define CHANGES_TIMEOUT_S 1800
#define CHANGES_BYTES_MAX MACHINE_LAYERS_MAX

/* A file or folder to fetch. In the queue, its path follows it. */
struct item {
    unsigned mode;
    unsigned name_offset; /* where in the path the name for the result starts */
};

static void enqueue(struct fetch *fetch, struct item item, const char *path)
{
    if (!buffer_append(&fetch->queue, &item, sizeof item) || !list_add(&fetch->queue, path))
        vm_out_of_memory(fetch->vm);
}

static const char *first_item(const struct fetch *fetch, struct item *item)
{
    struct mayfly_bytes rest = buffer_bytes(&fetch->queue);
    return !fetch->queue.failed && bytes_take(&rest, item, sizeof *item) ? rest.data : NULL;
}

static void ask_next(struct fetch *fetch)
{
    struct item item;
    const char *path = first_item(fetch, &item);
    if (!path) {
        mayfly_vm_stop(fetch->vm);
        return;
    }
    uint64_t left = FETCHED_BYTES_MAX - fetch->bytes;
    uint32_t listing = fetch->only_changed ? PROTOCOL_FILE_LIST_CHANGED : PROTOCOL_FILE_LIST;
    vm_file(fetch->vm, (struct vm_file_order){.operation = S_ISDIR(item.mode) ? listing : PROTOCOL_FILE_READ,
                                              .file.path = path,
                                              .max_bytes = left ?: 1});
}

static void enqueue_given(struct fetch *fetch, const struct mayfly_program *program, unsigned mode,
                          const char *given)
{
    struct buffer path = {0};
    command_resolve(&path, fetch->vm, program, given);
    if (path.failed)
        vm_out_of_memory(fetch->vm);
    else
        enqueue(fetch, (struct item){mode, S_ISDIR(mode) ? path.size + 1 : path.size - strlen(given)},
                buffer_data(&path));
    buffer_free(&path);
}

static void ask_for_changes(struct fetch *fetch, int fd)
{
    fetch->changes_request = vm_file(fetch->vm, (struct vm_file_order){.operation = PROTOCOL_FILE_CHANGES,
                                                                       .file.path = "/",
                                                                       .max_bytes = CHANGES_BYTES_MAX,
                                                                       .sink_fd = fd});
}

static const char *why_not_saved(int error_number)
{
    switch (error_number) {
    case EINVAL:
        return "a layer cannot hold a file whose name starts with .wh.";
    case EOPNOTSUPP:
        return "a layer cannot hold an extended attribute with = in its name";
    default:
        return strerror(error_number);
    }
}

/* The bytes of a failure are the path that caused it, if one did. */
static void take_changes_reply(struct fetch *fetch, const struct mayfly_event *reply)
{
    int error_number = reply->error_number;
    char place[160] = "";
    if (reply->bytes.size)
        snprintf(place, sizeof place, " at %.*s", (int)reply->bytes.size, (const char *)reply->bytes.data);
    fetch->changes_request = 0;
    if (error_number == EFBIG)
        vm_end(fetch->vm, MAYFLY_OUTPUT_LIMIT, "the changes are larger than %llu GiB%s",
               (unsigned long long)CHANGES_BYTES_MAX >> 30, place);
    else if (error_number)
        vm_end(fetch->vm, error_number == ENOMEM ? MAYFLY_MEMORY_LIMIT : MAYFLY_ERROR,
               "cannot save the changes%s: %s", place, why_not_saved(error_number));
    else
        ask_next(fetch);
}

void fetch_start(struct fetch *fetch, struct mayfly_vm *vm, const struct mayfly_job *job,
                 const struct mayfly_program *program, struct mayfly_result *result)
{
    bool saves_changes = program && program->changes_to_fd && result->status == MAYFLY_OK;
    *fetch = (struct fetch){.vm = vm,
                            .result = result,
                            .only_changed = job->fetch_only_changed,
                            .timeout_s = saves_changes ? CHANGES_TIMEOUT_S : FETCH_TIMEOUT_S};
    vm_set_alarm(vm, fetch->timeout_s, fetch->timeout_s, true);
    for (const char *const *path = job->fetch_files; path && *path; path++)
        enqueue_given(fetch, program, S_IFREG | 0644, *path);
    if (job->fetch_directory)
        enqueue_given(fetch, program, S_IFDIR, job->fetch_directory);
    if (saves_changes)
        ask_for_changes(fetch, program->changes_fd);
    else
        ask_next(fetch);
}

static void take_listing(struct fetch *fetch, struct item item, const char *directory,
                         const struct mayfly_event *reply)
{
    for (size_t i = 0; i < reply->entry_count; i++) {
        const struct mayfly_file_entry *entry = &reply->entries[i];
        char path[PATH_MAX];
        if (!S_ISDIR(entry->mode) && !S_ISREG(entry->mode))
            continue;
        if (++fetch->names > FETCHED_NAMES_MAX || !path_format(path, "%s/%s", directory, entry->name)) {
            vm_end(fetch->vm, MAYFLY_OUTPUT_LIMIT, "there are over %d files to fetch, or a path is too long",
                   FETCHED_NAMES_MAX);
            return;
        }
        enqueue(fetch, (struct item){entry->mode, item.name_offset}, path);
    }
}

void fetch_take_reply(struct fetch *fetch, const struct mayfly_event *reply)
{
    if (reply->request == fetch->changes_request) {
        take_changes_reply(fetch, reply);
        return;
    }
    struct item item;
    const char *queued = first_item(fetch, &item);
    if (!queued)
        return;
    char path[PATH_MAX]; /* the queue may move */
    path_format(path, "%s", queued);
    buffer_consume(&fetch->queue, sizeof item + strlen(queued) + 1);

    fetch->bytes += reply->bytes.size;
    if (reply->error_number == EFBIG || fetch->bytes > FETCHED_BYTES_MAX) {
        vm_end(fetch->vm, MAYFLY_OUTPUT_LIMIT, "the files to fetch are larger than %d bytes",
               FETCHED_BYTES_MAX);
        return;
    }
    if (reply->error_number == ENOMEM) {
        vm_end(fetch->vm, MAYFLY_MEMORY_LIMIT, "there was no memory left to fetch %.150s", path);
        return;
    }
    if (S_ISDIR(item.mode))
        take_listing(fetch, item, path, reply);
    else if (!reply->error_number &&
             !result_add_file(fetch->result,
                              (struct mayfly_file){path + item.name_offset, reply->bytes, item.mode & 0777}))
        vm_out_of_memory(fetch->vm);
    ask_next(fetch);
}

void fetch_take_end(struct fetch *fetch, const struct mayfly_event *event)
{
    struct mayfly_result *result = fetch->result;
    if (event->type == MAYFLY_EVENT_USAGE) {
        fetch->usage = event->usage;
    } else if (fetch->usage.cpu_ms > 0) {
        result->usage = fetch->usage;
        if (event->status == MAYFLY_TIMEOUT)
            snprintf(result->detail, sizeof result->detail, "fetching the files took more than %u s",
                     fetch->timeout_s);
    }
}

void fetch_free(struct fetch *fetch)
{
    buffer_free(&fetch->queue);
}
