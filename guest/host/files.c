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
#include "task/task.h"

#include <dirent.h>

#define HOME "/home/user"
#define DEFAULT_FILE_MODE 0644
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

/* The length of a path without the slashes at its end. */
static size_t trimmed_length(const char *path)
{
    size_t length = strlen(path);

    while (length > 1 && path[length - 1] == '/')
        length--;
    return length;
}

static int make_parents(const char *path)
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
static int open_regular(const char *path, int flags, mode_t mode)
{
    struct stat status;

    if (sys_newfstatat(AT_FDCWD, path, &status, 0))
        return sys_open(path, flags, mode);
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
    return flags != O_RDONLY && !volume_stores_files(status.st_dev) ? -EACCES : sys_open(path, flags, mode);
}

/* A page that is still the image's will need a copy. */
static bool has_room(const struct content *content, uint64_t page_count)
{
    uint64_t missing = page_count, first = ROUND_UP(content->image.size, PAGE_SIZE) / PAGE_SIZE;

    for (uint64_t index = first; content->root && index < page_count; index++)
        missing -= content_has_data(content, index);
    return !content_check_room(content, missing * PAGE_SIZE);
}

/*
 * Empties a file but leaves it with `page_count` pages, so that writing them cannot fail; or else changes
 * nothing. The old pages are used again, so a file can be replaced where two copies of it would not fit.
 */
static int empty_with_room(const struct entry *entry, uint64_t page_count)
{
    struct inode *inode = entry->inode;
    struct content *content = &inode->content;
    uint64_t old_end = ROUND_UP(inode->size, PAGE_SIZE), end = page_count * PAGE_SIZE;

    if (!has_room(content, page_count))
        return -ENOSPC;
    for (uint64_t index = 0; index < page_count; index++) {
        if (!content_page(content, index, true)) {
            content_erase(content, old_end, MAX(old_end, end));
            return -ENOSPC;
        }
    }
    regular_resize(entry, MIN(inode->size, end)); /* to drop whole pages takes no memory */
    for (uint64_t index = 0; index * PAGE_SIZE < inode->size; index++)
        memset(physical_pointer(content_page(content, index, true)), 0, PAGE_SIZE);
    inode->size = 0;
    return 0;
}

/* Gives a descriptor for the first piece of a write. */
static int open_to_replace(const struct request *request)
{
    mode_t mode = request->header->mode ? request->header->mode : DEFAULT_FILE_MODE;
    uint64_t page_count = request->header->page_count;
    int descriptor = open_regular(request->path, O_WRONLY, 0);
    bool is_new = descriptor == -ENOENT;

    if (is_new && !has_room(&(struct content){.in_memory = starts_with(request->path, "/dev/")}, page_count))
        return -ENOSPC;
    if (is_new)
        descriptor = open_regular(request->path, O_WRONLY | O_CREAT, mode);
    if (descriptor == -ENOENT) {
        int error = make_parents(request->path);
        descriptor = error ? error : open_regular(request->path, O_WRONLY | O_CREAT, mode);
    }
    if (descriptor < 0)
        return descriptor;

    struct file *file = descriptor_peek_usable(descriptor);
    int error = empty_with_room(file->entry, page_count);
    if (!error)
        return descriptor;
    if (is_new)
        entry_detach(file->entry);
    sys_close(descriptor);
    return error;
}

/* The mode that the first piece gave a file may forbid writing the later ones. Its owner could change that.
 */
static int open_to_continue(const char *path)
{
    struct place place;
    int descriptor = open_regular(path, O_WRONLY, 0);

    if (descriptor == -EACCES && !path_resolve(AT_FDCWD, path, PATH_FOLLOW, &place) && place.entry &&
        caller_owns(place.entry->inode)) {
        mode_t kept = place.entry->inode->mode;

        place.entry->inode->mode |= S_IWUSR;
        descriptor = open_regular(path, O_WRONLY, 0);
        place.entry->inode->mode = kept;
    }
    return descriptor;
}

static int write_piece(const struct request *request)
{
    uint64_t offset = request->header->offset;
    int descriptor = offset ? open_to_continue(request->path) : open_to_replace(request);

    if (descriptor < 0)
        return descriptor;

    long count = 0;
    for (size_t done = 0; count >= 0 && done < request->rest_size; done += count)
        count = sys_pwrite64(descriptor, request->rest + done, request->rest_size - done, offset + done);
    sys_close(descriptor);
    return MIN(count, 0);
}

/* The host sends all of a file's pieces at once. Those after a failure must not touch the old file. */
static int write_file(struct request *request)
{
    static int error;

    if (!request->header->offset || !error)
        error = write_piece(request);
    return error;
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
};

static int serve_as_user(struct request *request)
{
    struct process *process = current->process;
    mode_t umask = process->files->umask;
    int error =
        request->path[0] == '/' && request->header->operation != PROTOCOL_FILE_MOVE ? 0 : sys_chdir(HOME);

    account_assume(request->header->user_id);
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

void agent_serve_file(uint32_t id, const void *payload, size_t size)
{
    struct request request = {.id = id};
    int32_t error = parse(payload, size, &request);

    if (!error)
        error = serve_as_user(&request);
    if (request.reply && (!error || request.reply->error)) {
        send_reply(&request, 0);
    } else {
        error = -error;
        agent_send(PROTOCOL_FILE_REPLY, 0, id, &error, sizeof(error));
    }
    heap_free(request.reply);
}
