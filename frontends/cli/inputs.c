/* Reads the files for the guest. A link inside a folder is not followed: it could lead to a secret. */
#include "frontends/cli/inputs.h"

#include "common/buffer.h"
#include "common/options.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_BYTES 65536
#define SECONDS_MAX 9000000000 /* whose nanoseconds fit in 63 bits */

static bool fail_to_read(const char *host, struct mayfly_error *error)
{
    return mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot read %s: %s", host, strerror(errno));
}

static void append(struct inputs *inputs, const char *guest, struct mayfly_bytes content,
                   const struct stat *status)
{
    size_t count = ++inputs->count;
    inputs->files = allocated(reallocarray(inputs->files, count, sizeof(*inputs->files)));
    inputs->times_ns = allocated(reallocarray(inputs->times_ns, count, sizeof(*inputs->times_ns)));
    unsigned mode = S_ISDIR(status->st_mode) ? S_IFDIR : status->st_mode & S_IXUSR ? 0755 : 0644;
    inputs->files[count - 1] = (struct mayfly_file){allocated(strdup(guest)), content, mode};
    int64_t seconds = MAX(MIN(status->st_mtim.tv_sec, SECONDS_MAX), -SECONDS_MAX);
    inputs->times_ns[count - 1] = seconds * 1000000000 + status->st_mtim.tv_nsec;
}

static bool add_file(struct inputs *inputs, const char *host, const char *guest, const struct stat *status,
                     struct mayfly_error *error)
{
    int fd = open(host, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_to_read(host, error);
    struct buffer content = {0};
    ssize_t size;
    while ((size = read(fd, buffer_reserve(&content, READ_BYTES), READ_BYTES)) > 0 &&
           content.size + size <= inputs->room_bytes)
        buffer_commit(&content, size);
    if (size < 0)
        fail_to_read(host, error);
    else if (size > 0)
        mayfly_fail(error, MAYFLY_ERROR_INVALID,
                    inputs->on_disk ? "%s does not fit on the guest's disk: raise --disk"
                                    : "%s does not fit in the guest's memory: raise --memory",
                    host);
    close(fd);
    if (size != 0) {
        buffer_free(&content);
        return false;
    }

    inputs->room_bytes -= content.size;
    append(inputs, guest,
           (struct mayfly_bytes){allocated(realloc(content.data, content.size + 1)), content.size}, status);
    return true;
}

/* A folder comes after what it holds, which would change its time. */
static bool add_folder(struct inputs *inputs, const char *host, const char *guest,
                       const struct stat *own_status, struct mayfly_error *error)
{
    DIR *folder = opendir(host);
    if (!folder)
        return fail_to_read(host, error);
    bool done = true;
    for (struct dirent *entry; done && (entry = readdir(folder));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        struct buffer from = {0}, to = {0};
        buffer_printf(&from, "%s/%s", host, entry->d_name);
        buffer_printf(&to, "%s/%s", guest, entry->d_name);
        struct stat status;
        if (lstat(from.data, &status) != 0)
            done = fail_to_read(from.data, error);
        else if (S_ISDIR(status.st_mode))
            done = add_folder(inputs, from.data, to.data, &status, error);
        else if (S_ISREG(status.st_mode))
            done = add_file(inputs, from.data, to.data, &status, error);
        else
            report("left out %s: it is not a regular file", from.data);
        buffer_free(&from);
        buffer_free(&to);
    }
    closedir(folder);
    append(inputs, guest, (struct mayfly_bytes){0}, own_status);
    return done;
}

bool inputs_add(struct inputs *inputs, const char *argument, struct mayfly_error *error)
{
    /* A name that exists is taken whole, colons and all. */
    const char *colon = access(argument, F_OK) == 0 ? NULL : strrchr(argument, ':');
    struct buffer host = {0}, guest = {0};
    buffer_append(&host, argument, colon ? (size_t)(colon - argument) : strlen(argument));
    while (host.size > 1 && host.data[host.size - 1] == '/')
        buffer_truncate(&host, host.size - 1);
    buffer_append_string(&guest, colon ? colon + 1 : "");
    if (!guest.size || guest.data[guest.size - 1] == '/')
        buffer_append_string(&guest, strcmp(basename(host.data), "..") == 0 ? "." : basename(host.data));

    struct stat status;
    bool done;
    if (stat(host.data, &status) != 0)
        done = fail_to_read(host.data, error);
    else if (S_ISDIR(status.st_mode))
        done = add_folder(inputs, host.data, guest.data, &status, error);
    else
        done = add_file(inputs, host.data, guest.data, &status, error);
    buffer_free(&host);
    buffer_free(&guest);
    return done;
}
