/*
 * Writes what a job made. Paths are walked a name at a time and no link is followed. Hidden names are left
 * out, since a shell or git may run what is in those, and no file is made executable.
 */
#include "frontends/cli/out.h"

#include "common/files.h"
#include "common/options.h"
#include "common/result.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define GUEST_HOME "/home/user"

static const struct rich_type {
    const char *mime, *extension;
    bool binary;
} rich_types[] = {
    {"image/png", "png", true},
    {"image/jpeg", "jpg", true},
    {"application/pdf", "pdf", true},
    {"image/svg+xml", "svg", false},
    {"text/html", "html", false},
    {"text/markdown", "md", false},
    {"text/latex", "tex", false},
    {"application/json", "json", false},
    {"application/javascript", "js", false},
    {"text/plain", "txt", false}, /* last: it is written only where there is nothing richer */
};
#define RICH_TYPE_COUNT (sizeof(rich_types) / sizeof(*rich_types))

int out_open(const char *path, struct mayfly_error *error)
{
    int folder = -1;
    if (files_make_directories(path, 0777) && access(path, W_OK) == 0)
        folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot write to the folder %s: %s", path, strerror(errno));
    return folder;
}

static bool write_file(int root, const char *path, struct mayfly_bytes content)
{
    char *names = allocated(strdup(path)), *rest = names;
    int folder = dup(root);
    const char *name = strsep(&rest, "/");
    for (; rest && folder >= 0; name = strsep(&rest, "/")) {
        int parent = folder;
        bool exists = mkdirat(parent, name, 0777) == 0 || errno == EEXIST;
        folder = exists ? openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
        close(parent);
    }
    bool done = folder >= 0 && files_replace(folder, name, content);
    if (!done)
        report("--out: cannot write %s: %s", path, strerror(errno));
    if (folder >= 0)
        close(folder);
    free(names);
    return done;
}

static const char *relative_to_home(const char *path)
{
    if (strncmp(path, GUEST_HOME "/", sizeof(GUEST_HOME)) == 0)
        path += sizeof(GUEST_HOME);
    while (strncmp(path, "./", 2) == 0)
        path += 2;
    return path;
}

static bool is_copy_of(const struct mayfly_file *file, const char *path, struct mayfly_bytes content)
{
    return path && file->content.size == content.size && strcmp(file->path, relative_to_home(path)) == 0 &&
           (!content.size || memcmp(file->content.data, content.data, content.size) == 0);
}

static bool is_wanted(const struct mayfly_job *job, const struct mayfly_file *file)
{
    if (is_copy_of(file, job->filename, job->code))
        return false;
    for (size_t i = 0; i < job->file_count; i++) {
        if (!S_ISDIR(job->files[i].mode) && is_copy_of(file, job->files[i].path, job->files[i].content))
            return false;
    }
    const char *path = file->path;
    if (strstr(path, "__pycache__/") || strncmp(path, ".cache/", 7) == 0 || strncmp(path, ".config/", 8) == 0)
        return false;
    bool hidden = path[0] == '.' || strstr(path, "/."); /* which covers ".." */
    if (hidden)
        report("--out: left out the hidden file %s", path);
    return !hidden;
}

static bool is_taken(const struct mayfly_result *result, const char *name)
{
    for (size_t i = 0; i < result->file_count; i++) {
        if (strncmp(result->files[i].path, name, strlen(name)) == 0)
            return true;
    }
    return false;
}

static bool write_rich(int folder, const char *stem, yyjson_val *bundle)
{
    bool done = true, found = false;
    for (size_t i = 0; i < RICH_TYPE_COUNT - found; i++) {
        yyjson_val *value = json_get(bundle, rich_types[i].mime);
        if (!value)
            continue;
        found = true;
        struct buffer name = {0}, content = {0};
        struct mayfly_bytes string = json_get_bytes(value);
        buffer_printf(&name, "%s%s", stem, rich_types[i].extension);
        if (!yyjson_is_str(value) || strcmp(rich_types[i].extension, "json") == 0)
            json_write_value(&content, value, 0);
        else if (!rich_types[i].binary || !base64_decode(&content, string))
            buffer_append(&content, string.data, string.size);
        done = write_file(folder, name.data, buffer_bytes(&content)) && done;
        buffer_free(&name);
        buffer_free(&content);
    }
    return done;
}

bool out_write(int folder, const struct mayfly_job *job, const struct mayfly_result *result)
{
    bool done = true;
    for (size_t i = 0; i < result->file_count; i++) {
        if (is_wanted(job, &result->files[i]))
            done = write_file(folder, result->files[i].path, result->files[i].content) && done;
    }
    size_t number = 0;
    for (size_t i = 0; i < result->message_count; i++) {
        yyjson_doc *document = result_parse_rich(&result->messages[i]);
        if (!document)
            continue;
        char stem[32];
        do
            snprintf(stem, sizeof(stem), "result-%zu.", ++number);
        while (is_taken(result, stem));
        done = write_rich(folder, stem, yyjson_doc_get_root(document)) && done;
        yyjson_doc_free(document);
    }
    return done;
}
