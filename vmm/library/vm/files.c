/*
 * Requests about the guest's files. The guest answers them in order, so they wait in a queue and only the
 * oldest gathers a reply. A large write is several frames, each with a reply of its own.
 */
#include "vm.h"

#include <errno.h>
#include <string.h>

_Static_assert((int)MAYFLY_FILE_WRITE == PROTOCOL_FILE_WRITE &&
                   (int)MAYFLY_FILE_REMOVE == PROTOCOL_FILE_REMOVE &&
                   (int)MAYFLY_FILE_FOLLOW == PROTOCOL_FILE_FOLLOW &&
                   (int)MAYFLY_FILE_UNWATCH == PROTOCOL_FILE_UNWATCH &&
                   (int)MAYFLY_CHANGE_ATTRIBUTES == PROTOCOL_CHANGE_ATTRIBUTES &&
                   MAYFLY_WATCHERS_MAX == PROTOCOL_WATCHERS_MAX &&
                   MAYFLY_CHANGES_BYTES_MAX == PROTOCOL_CHANGES_MAX,
               "the header and the protocol have the same numbers");

#define ERRNO_MAX 4095
#define PAGE_BYTES 4096
#define ADDED_METADATA_BYTES_MAX 32768

static int check_path(const char *path)
{
    if (!path || !*path)
        return ENOENT;
    return strlen(path) < PATH_MAX ? 0 : ENAMETOOLONG;
}

static int check_order(const struct mayfly_vm *vm, const struct vm_file_order *order)
{
    if (!order->operation)
        return EINVAL;
    if (vm->image->protocol_version < 3 &&
        (order->operation > PROTOCOL_FILE_REMOVE || order->user_id == PROTOCOL_USER_NAMED))
        return ENOSYS;
    if (order->operation == PROTOCOL_FILE_ADD_METADATA && order->file.content.size > ADDED_METADATA_BYTES_MAX)
        return E2BIG;
    int problem = check_path(order->file.path);
    return !problem && order->operation == PROTOCOL_FILE_MOVE ? check_path(order->new_path) : problem;
}

static bool gives_content(uint32_t operation)
{
    return operation == PROTOCOL_FILE_READ || operation == PROTOCOL_FILE_CHANGES ||
           operation == PROTOCOL_FILE_WHO || operation == PROTOCOL_FILE_GET_METADATA ||
           operation == PROTOCOL_FILE_TAKE_CHANGES;
}

static bool gives_one_entry(uint32_t operation)
{
    return operation == PROTOCOL_FILE_STAT || operation == PROTOCOL_FILE_FOLLOW;
}

static bool gives_entries(uint32_t operation)
{
    return gives_one_entry(operation) || operation == PROTOCOL_FILE_LIST ||
           operation == PROTOCOL_FILE_LIST_CHANGED;
}

/* Returns the number of frames. */
static uint32_t submit_frames(struct mayfly_vm *vm, const struct vm_file_order *order,
                              const struct vm_file_request *pending)
{
    struct {
        struct protocol_file file;
        char path[PATH_MAX];
    } head;
    head.file =
        (struct protocol_file){.operation = pending->operation,
                               .user_id = order->user_id,
                               .offset = order->operation >= PROTOCOL_FILE_WATCH ? order->watcher
                                         : gives_content(order->operation)       ? pending->max_bytes
                                                                           : (uint64_t)order->modified_ns,
                               .mode = order->file.mode};
    size_t path_size = strlen(order->file.path) + 1, head_size = sizeof head.file + path_size;
    memcpy(head.path, order->file.path, path_size);

    struct mayfly_bytes rest = {0}, part;
    if (order->operation == PROTOCOL_FILE_WRITE) {
        rest = order->file.content;
        head.file.page_count = (rest.size + PAGE_BYTES - 1) / PAGE_BYTES;
    }
    if (order->operation == PROTOCOL_FILE_ADD_METADATA)
        rest = order->file.content;
    if (order->operation == PROTOCOL_FILE_MOVE)
        rest = (struct mayfly_bytes){order->new_path, strlen(order->new_path) + 1};
    uint32_t count = 0;
    do {
        size_t room = PROTOCOL_PAYLOAD_MAX - head_size;
        bytes_split(&rest, &part, rest.size < room ? rest.size : room);
        vm_submit(vm,
                  (struct protocol_frame){.type = PROTOCOL_FILE, .flags = order->flags, .id = pending->id},
                  (struct mayfly_bytes){&head, head_size}, part);
        head.file.offset += part.size;
        count++;
    } while (rest.size);
    return count;
}

uint32_t vm_file(struct mayfly_vm *vm, struct vm_file_order order)
{
    if (!++vm->session.last_request)
        vm->session.last_request++;
    struct vm_file_request pending = {.id = vm->session.last_request,
                                      .operation = order.operation,
                                      .error_number = check_order(vm, &order),
                                      .sink_fd = order.sink_fd};
    if (gives_content(order.operation))
        pending.max_bytes = order.max_bytes ?: VM_FILE_BYTES_DEFAULT;
    if (gives_entries(order.operation))
        pending.max_bytes = VM_LISTING_BYTES_MAX;
    if (!pending.error_number)
        pending.replies_left = submit_frames(vm, &order, &pending);
    if (!buffer_append(&vm->file_requests, &pending, sizeof pending))
        vm_out_of_memory(vm);
    return pending.id;
}

/* An earlier kernel would take the installer for a user of that number. */
static uint32_t user_of(const struct mayfly_vm *vm, const struct mayfly_file_request *request)
{
    if (request->user)
        return PROTOCOL_USER_NAMED;
    if (request->as_root)
        return 0;
    return request->anywhere && vm->image->protocol_version >= 3 ? PROTOCOL_USER_INSTALLER : PROTOCOL_USER_ID;
}

uint32_t mayfly_vm_file(struct mayfly_vm *vm, const struct mayfly_file_request *request)
{
    enum mayfly_file_operation operation = request->operation;
    bool is_valid = ((operation >= MAYFLY_FILE_WRITE && operation <= MAYFLY_FILE_REMOVE) ||
                     (operation >= MAYFLY_FILE_FOLLOW && operation <= MAYFLY_FILE_UNWATCH)) &&
                    (!request->user || vm_name_user(vm, request->user, request->anywhere));
    struct vm_file_order order = {.operation = is_valid ? operation : 0,
                                  .user_id = user_of(vm, request),
                                  .file = request->file,
                                  .new_path = request->new_path,
                                  .max_bytes = request->max_bytes,
                                  .watcher = request->watcher,
                                  .flags = (request->as_new ? PROTOCOL_FILE_AS_NEW : 0) |
                                           (request->recursive ? PROTOCOL_FILE_RECURSIVE : 0) |
                                           (request->announces ? PROTOCOL_FILE_ANNOUNCE : 0)};
    if (operation == MAYFLY_FILE_WHO || operation > MAYFLY_FILE_WATCH)
        order.file.path = "/";
    vm->session.wants_news |= request->announces;
    return vm_file(vm, order);
}

static struct vm_file_request *oldest_request(struct mayfly_vm *vm)
{
    struct buffer *queue = &vm->file_requests;
    return queue->size ? (struct vm_file_request *)queue->data : NULL;
}

static bool split_entry(struct mayfly_bytes *rest, struct protocol_file_entry *entry,
                        struct mayfly_bytes *name, struct mayfly_bytes *target)
{
    return bytes_take(rest, entry, sizeof *entry) && bytes_split(rest, name, entry->name_size) &&
           bytes_split(rest, target, entry->target_size) && !memchr(name->data, 0, name->size) &&
           !memchr(target->data, 0, target->size);
}

/* A caller may join a listed name to a path on the host, so it must not be able to lead elsewhere. */
static bool is_plain_name(struct mayfly_bytes name)
{
    return name.size && name.size <= NAME_MAX && !memchr(name.data, '/', name.size) &&
           !(name.size <= 2 && memcmp(name.data, "..", name.size) == 0);
}

static bool is_plain_path(struct mayfly_bytes path)
{
    struct mayfly_bytes name = {0};
    for (const char *slash; (slash = memchr(path.data, '/', path.size));) {
        bytes_split(&path, &name, slash + 1 - (const char *)path.data);
        name.size--;
        if (!is_plain_name(name))
            return false;
    }
    return is_plain_name(path);
}

static const char *copy_text(char **room, struct mayfly_bytes text)
{
    char *copy = memcpy(*room, text.data, text.size);
    copy[text.size] = '\0';
    *room += text.size + 1;
    return copy;
}

static bool take_entries(struct mayfly_vm *vm, struct mayfly_bytes reply, uint32_t operation,
                         struct mayfly_event *event)
{
    struct protocol_file_entry entry;
    struct mayfly_bytes name, target;
    size_t count = 0;
    bool listing = !gives_one_entry(operation);
    bool (*is_safe)(struct mayfly_bytes) = operation == PROTOCOL_FILE_LIST ? is_plain_name : is_plain_path;
    for (struct mayfly_bytes rest = reply; rest.size; count++)
        if (!split_entry(&rest, &entry, &name, &target) || (listing && !is_safe(name)))
            return frames_refuse(vm, "a malformed directory entry");
    if (!listing && count != 1)
        return frames_refuse(vm, "a malformed description of a file");

    buffer_clear(&vm->event_storage);
    struct mayfly_file_entry *entries =
        (void *)buffer_reserve(&vm->event_storage, count * sizeof *entries + reply.size);
    if (!entries) {
        vm_out_of_memory(vm);
        return false;
    }
    char *room = (char *)(entries + count);
    for (size_t i = 0; split_entry(&reply, &entry, &name, &target); i++) {
        entries[i] = (struct mayfly_file_entry){.size = entry.size,
                                                .modified_ns = entry.modified_ns,
                                                .mode = entry.mode & ~PROTOCOL_MODE_HAS_METADATA,
                                                .has_metadata = entry.mode & PROTOCOL_MODE_HAS_METADATA,
                                                .user_id = entry.user_id,
                                                .group_id = entry.group_id};
        entries[i].name = copy_text(&room, name);
        entries[i].target = copy_text(&room, target);
    }
    event->entries = entries;
    event->entry_count = count;
    return true;
}

static bool complete(struct mayfly_vm *vm, struct vm_file_request request, struct mayfly_event *event)
{
    struct mayfly_bytes reply = buffer_bytes(&vm->file_reply);
    buffer_consume(&vm->file_reply, reply.size);
    buffer_consume(&vm->file_requests, sizeof request);
    *event = (struct mayfly_event){
        .type = MAYFLY_EVENT_FILE, .request = request.id, .error_number = request.error_number};
    if (request.error_number && request.operation != PROTOCOL_FILE_CHANGES)
        return true;
    if (gives_entries(request.operation))
        return take_entries(vm, reply, request.operation, event);
    event->bytes = reply;
    return true;
}

bool file_take_refusal(struct mayfly_vm *vm, struct mayfly_event *event)
{
    const struct vm_file_request *request = oldest_request(vm);
    return request && !request->replies_left && complete(vm, *request, event);
}

bool file_take_reply(struct mayfly_vm *vm, struct protocol_frame frame, struct mayfly_bytes payload,
                     struct mayfly_event *event)
{
    struct vm_file_request *request = oldest_request(vm);
    if (!request || request->id != frame.id) {
        /* A restored guest may still answer what was asked before it was saved. */
        return vm->start.mode != LINK_DELTA && frames_refuse(vm, "a reply that was not asked for");
    }
    int32_t error_number;
    if (!bytes_take(&payload, &error_number, sizeof error_number) || error_number < 0 ||
        error_number > ERRNO_MAX)
        return frames_refuse(vm, "a malformed reply");

    if (!request->error_number && error_number && request->operation == PROTOCOL_FILE_CHANGES)
        buffer_append(&vm->file_reply, payload.data, payload.size); /* the path that caused it */
    if (!request->error_number)
        request->error_number = error_number;
    if (!request->error_number && payload.size > request->max_bytes - vm->file_reply.size)
        request->error_number = EFBIG;
    if (!request->error_number && request->operation == PROTOCOL_FILE_CHANGES) {
        request->max_bytes -= payload.size;
        if (!files_write_all(request->sink_fd, payload))
            vm_end(vm, MAYFLY_INTERNAL_ERROR, "cannot write the job's changes: %s", strerror(errno));
    } else if (!request->error_number && !buffer_append(&vm->file_reply, payload.data, payload.size)) {
        vm_out_of_memory(vm);
        return false;
    }
    return !(frame.flags & PROTOCOL_MORE) && !--request->replies_left && complete(vm, *request, event);
}
