/*
 * The host's requests about files. The agent serves each as the user that it names, by the same system calls
 * that a program would make. It opens only regular files and directories, so it never blocks but to reply.
 */
#include "fs/calls.h"
#include "fs/descriptor.h"
#include "fs/kinds.h"
#include "fs/path.h"
#include "host/account.h"
#include "host/agent.h"
#include "host/file_request.h"
#include "task/credentials.h"
#include "task/task.h"

#include <dirent.h>

#define HOME "/home/user"
#define DIRECTORY_MODE 0755
#define LISTING_SIZE 1024

int reserve_reply(struct request *request, uint64_t size)
{
    request->capacity = MIN(size, REPLY_DATA_MAX);
    request->reply = heap_allocate(sizeof(struct reply) + request->capacity);
    return request->reply ? 0 : -ENOMEM;
}

void send_reply(struct request *request, uint16_t flags)
{
    agent_send(PROTOCOL_FILE_REPLY, flags, request->id, request->reply,
               sizeof(struct reply) + request->filled);
    request->filled = 0;
}

/* Without the slashes at its end. */
static size_t trimmed_length(const char *path)
{
    size_t length = strlen(path);

    while (length > 1 && path[length - 1] == '/')
        length--;
    return length;
}

int make_parents(const char *path)
{
    char parent[PATH_MAX];
    size_t length = trimmed_length(path);

    if (length >= sizeof(parent))
        return -ENAMETOOLONG;
    for (size_t i = 0; i < length; i++) {
        parent[i] = '\0';

        long error = i && path[i] == '/' ? sys_mkdir(parent, DIRECTORY_MODE) : 0;
        if (error && error != -EEXIST)
            return error;
        parent[i] = path[i];
    }
    return 0;
}

/* Gives a descriptor. The file may be absent, if `flags` can create it. */
int open_regular(const char *path, int flags, mode_t mode)
{
    struct stat status;

    if (sys_newfstatat(AT_FDCWD, path, &status, 0))
        return sys_open(path, flags, mode);
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
    return flags != O_RDONLY && !volume_stores_files(status.st_dev) ? -EACCES : sys_open(path, flags, mode);
}

static int send_content(struct request *request, int descriptor)
{
    const struct inode *inode = descriptor_peek_usable(descriptor)->inode;
    uint64_t allowed = request->header->offset;

    if (inode->size > allowed)
        return -EFBIG;

    /* Room for one extra byte lets a small file's end be seen before its only frame is sent. */
    int error = reserve_reply(request, MAX(inode->size + 1, inode->generator ? PAGE_SIZE : 0));
    while (!error) {
        long count =
            sys_read(descriptor, request->reply->data + request->filled, request->capacity - request->filled);

        if (count <= 0)
            return count;
        if ((uint64_t)count > allowed)
            return -EFBIG;
        allowed -= count;
        request->filled += count;
        if (request->filled == request->capacity)
            send_reply(request, PROTOCOL_MORE);
    }
    return error;
}

static int read_file(struct request *request)
{
    int descriptor = open_regular(request->path, O_RDONLY, 0);

    if (descriptor < 0)
        return descriptor;

    int error = send_content(request, descriptor);
    sys_close(descriptor);
    return error;
}

int64_t to_nanoseconds(struct timespec time)
{
    int64_t limit = INT64_MAX / NS_PER_SECOND - 1;

    return MAX(MIN(time.tv_sec, limit), -limit) * (int64_t)NS_PER_SECOND + time.tv_nsec;
}

/* Adds to the reply, which must have room for ENTRY_SIZE_MAX. */
static int add_entry(struct request *request, int directory, const char *path, const char *name,
                     size_t length)
{
    struct stat status;
    long error = sys_newfstatat(directory, path, &status, AT_SYMLINK_NOFOLLOW);

    if (error)
        return error;

    struct protocol_file_entry entry = {
        .size = status.st_size,
        .modified_ns = to_nanoseconds(status.st_mtim),
        .mode = status.st_mode,
        .user_id = status.st_uid,
        .group_id = status.st_gid,
        .name_size = length,
    };
    struct entry *found;
    if (!path_find_entry(directory, path, AT_SYMLINK_NOFOLLOW, &found) && found && has_metadata(found->inode))
        entry.mode |= PROTOCOL_MODE_HAS_METADATA;
    char *record = request->reply->data + request->filled;
    memcpy(record + sizeof(entry), name, length);
    if (S_ISLNK(status.st_mode)) {
        long target_size = sys_readlinkat(directory, path, record + sizeof(entry) + length, PATH_MAX);
        entry.target_size = MAX(target_size, 0);
    }
    memcpy(record, &entry, sizeof(entry));
    request->filled += sizeof(entry) + length + entry.target_size;
    return 0;
}

static int stat_file(struct request *request)
{
    const char *path = request->path;
    size_t end = trimmed_length(path), start = end;

    while (start && path[start - 1] != '/')
        start--;
    if (end - start > NAME_MAX)
        return -ENAMETOOLONG;

    int error = reserve_reply(request, ENTRY_SIZE_MAX);
    return error ? error : add_entry(request, AT_FDCWD, path, path + start, end - start);
}

/* The entry has no name, so its target is all that follows its fixed part. */
static int follow_file(struct request *request)
{
    struct entry *found;
    char real[PATH_MAX];
    long error = path_find_entry(AT_FDCWD, request->path, 0, &found);
    long length = error ? error : found ? entry_path(found, entry_root, real, sizeof(real)) : -ENOENT;

    error = length < 0 ? length : reserve_reply(request, ENTRY_SIZE_MAX);
    if (!error)
        error = add_entry(request, AT_FDCWD, real, "", 0);
    if (error)
        return error;
    char *record = request->reply->data;
    memcpy(record + offsetof(struct protocol_file_entry, target_size), &(uint16_t){length}, sizeof(uint16_t));
    memcpy(record + sizeof(struct protocol_file_entry), real, length);
    request->filled = sizeof(struct protocol_file_entry) + length;
    return 0;
}

static int tell_who(struct request *request)
{
    account_assume(PROTOCOL_USER_ID);
    uint32_t ids[] = {caller_user_id(), caller_group_id()};
    int error = reserve_reply(request, sizeof(ids));

    if (!error)
        memcpy(request->reply->data, ids, request->filled = sizeof(ids));
    return error;
}

static bool is_dots(const char *name)
{
    return !strcmp(name, ".") || !strcmp(name, "..");
}

static int send_entries(struct request *request, int directory)
{
    _Alignas(struct dirent64) char listing[LISTING_SIZE];
    long size;

    while ((size = sys_getdents64(directory, listing, sizeof(listing))) > 0) {
        for (char *next = listing; next < listing + size; next += ((struct dirent64 *)next)->d_reclen) {
            const char *name = ((struct dirent64 *)next)->d_name;

            if (request->capacity - request->filled < ENTRY_SIZE_MAX)
                send_reply(request, PROTOCOL_MORE);

            /* Programs ran while that was sent, and may have removed the name. */
            int error = is_dots(name) ? 0 : add_entry(request, directory, name, name, strlen(name));
            if (error && error != -ENOENT)
                return error;
        }
    }
    return size;
}

static int list_directory(struct request *request)
{
    int directory = sys_open(request->path, O_RDONLY | O_DIRECTORY, 0);

    if (directory < 0)
        return directory;

    int error = reserve_reply(request, 4 * PAGE_SIZE - sizeof(struct reply));
    if (!error)
        error = send_entries(request, directory);
    sys_close(directory);
    return error;
}

static int make_directory(struct request *request)
{
    int error = make_parents(request->path);

    return error ? error : sys_mkdir(request->path, DIRECTORY_MODE);
}

static int move_file(struct request *request)
{
    struct stat status;
    int error = sys_newfstatat(AT_FDCWD, request->path, &status, AT_SYMLINK_NOFOLLOW);

    if (!error)
        error = make_parents(request->rest);
    return error ? error : sys_rename(request->path, request->rest);
}

/* Removes a directory's names, but stops at a subdirectory that is not empty and opens it as *below. */
static int clear_directory(int directory, int *below)
{
    _Alignas(struct dirent64) char listing[LISTING_SIZE];
    long size;

    while ((size = sys_getdents64(directory, listing, sizeof(listing))) > 0) {
        for (char *next = listing; next < listing + size; next += ((struct dirent64 *)next)->d_reclen) {
            const struct dirent64 *item = (struct dirent64 *)next;
            int flags = item->d_type == DT_DIR ? AT_REMOVEDIR : 0;
            long error = is_dots(item->d_name) ? 0 : sys_unlinkat(directory, item->d_name, flags);

            if (error == -ENOTEMPTY) {
                *below = sys_openat(directory, item->d_name, O_RDONLY | O_DIRECTORY, 0);
                return MIN(*below, 0);
            }
            if (error)
                return error;
        }
    }
    return size;
}

/* Goes down and up the tree without recursion, so that any depth will do. Closes the descriptor. */
static int clear_tree(int directory)
{
    for (size_t depth = 0;;) {
        int next = -1;
        int error = clear_directory(directory, &next);

        if (error || (next < 0 && !depth)) {
            sys_close(directory);
            return error;
        }
        depth += next < 0 ? -1 : 1;
        if (next < 0)
            next = sys_openat(directory, "..", O_RDONLY | O_DIRECTORY, 0);
        sys_close(directory);
        if (next < 0)
            return next;
        directory = next;
    }
}

static int remove_file(struct request *request)
{
    struct place place;
    int error = path_resolve(AT_FDCWD, request->path, PATH_NAME, &place);

    if (error || !place.parent)
        return error ? error : -EINVAL;
    if (!place.entry || !S_ISDIR(place.entry->inode->mode))
        return sys_unlinkat(AT_FDCWD, request->path, 0);
    error = sys_unlinkat(AT_FDCWD, request->path, AT_REMOVEDIR);
    if (error != -ENOTEMPTY)
        return error;

    int directory = sys_open(request->path, O_RDONLY | O_DIRECTORY, 0);
    error = directory < 0 ? directory : clear_tree(directory);
    return error ? error : sys_unlinkat(AT_FDCWD, request->path, AT_REMOVEDIR);
}

static int set_time(struct request *request)
{
    int64_t time_ns = request->header->offset, second_ns = NS_PER_SECOND;
    int64_t seconds = time_ns / second_ns - (time_ns % second_ns < 0);
    struct timespec times[2] = {{0, UTIME_OMIT}, {seconds, time_ns - seconds * second_ns}};

    return sys_utimensat(AT_FDCWD, request->path, times, 0);
}

static int (*const operations[])(struct request *request) = {
    [PROTOCOL_FILE_WRITE] = write_file,
    [PROTOCOL_FILE_READ] = read_file,
    [PROTOCOL_FILE_STAT] = stat_file,
    [PROTOCOL_FILE_LIST] = list_directory,
    [PROTOCOL_FILE_MKDIR] = make_directory,
    [PROTOCOL_FILE_MOVE] = move_file,
    [PROTOCOL_FILE_REMOVE] = remove_file,
    [PROTOCOL_FILE_CHANGES] = send_changes,
    [PROTOCOL_FILE_LIST_CHANGED] = list_changed,
    [PROTOCOL_FILE_SET_TIME] = set_time,
    [PROTOCOL_FILE_FOLLOW] = follow_file,
    [PROTOCOL_FILE_WHO] = tell_who,
    [PROTOCOL_FILE_GET_METADATA] = get_metadata,
    [PROTOCOL_FILE_ADD_METADATA] = add_metadata,
    [PROTOCOL_FILE_WATCH] = start_watching,
    [PROTOCOL_FILE_TAKE_CHANGES] = take_changes,
    [PROTOCOL_FILE_UNWATCH] = stop_watching,
};

static int serve_as_user(struct request *request)
{
    struct process *process = current->process;
    mode_t umask = process->files->umask;
    bool is_absolute = request->path[0] == '/' &&
                       (request->header->operation != PROTOCOL_FILE_MOVE || request->rest[0] == '/');
    int error = is_absolute ? 0 : sys_chdir(HOME);

    if (!error)
        error = account_assume(request->header->user_id);
    process->files->umask = 0;
    if (!error)
        error = operations[request->header->operation](request);
    account_assume(0);
    process->files->umask = umask;
    return error;
}

static int parse(const char *payload, size_t size, struct request *request)
{
    if (size <= sizeof(*request->header))
        return -EINVAL;
    request->header = (const struct protocol_file *)payload;
    request->path = payload + sizeof(*request->header);
    request->rest = request->path + strlen(request->path) + 1;
    if (request->rest > payload + size)
        return -EINVAL;
    request->rest_size = payload + size - request->rest;
    return request->header->operation < ARRAY_SIZE(operations) && operations[request->header->operation]
               ? 0
               : -ENOSYS;
}

void agent_serve_file(const struct protocol_frame *frame, const void *payload)
{
    struct request request = {.id = frame->id, .flags = frame->flags};
    int32_t error = parse(payload, frame->size, &request);

    if (!error)
        error = serve_as_user(&request);
    if (request.reply && (!error || request.reply->error)) {
        send_reply(&request, 0);
    } else {
        error = -error;
        agent_send(PROTOCOL_FILE_REPLY, 0, frame->id, &error, sizeof(error));
    }
    heap_free(request.reply);
}
