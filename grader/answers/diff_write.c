/* Writes a diff in the one form that git and GNU patch read alike. */
#include "grader/answers/diff.h"
#include "grader/answers/diff_names.h"

#define USUAL_MODE 0100644

static void write_name_line(struct buffer *text, const char *start, const char *prefix,
                            const struct buffer *path)
{
    buffer_append_string(text, start);
    if (path)
        diff_name_write(text, prefix, path);
    buffer_append_string(text, path ? "\n" : "/dev/null\n");
}

static void write_git_header(struct buffer *text, const struct diff_file *file, const struct buffer *old_path)
{
    buffer_append_string(text, "diff --git ");
    diff_name_write(text, "a/", old_path);
    write_name_line(text, " ", "b/", &file->path);
    if (file->action == DIFF_CREATE)
        buffer_printf(text, "new file mode %o\n", file->new_mode ?: USUAL_MODE);
    else if (file->action == DIFF_DELETE)
        buffer_printf(text, "deleted file mode %o\n", file->old_mode ?: USUAL_MODE);
    else if (file->old_mode != file->new_mode)
        buffer_printf(text, "old mode %o\nnew mode %o\n", file->old_mode ?: USUAL_MODE,
                      file->new_mode ?: USUAL_MODE);
    if (file->action >= DIFF_RENAME) {
        write_name_line(text, file->action == DIFF_COPY ? "copy from " : "rename from ", "", old_path);
        write_name_line(text, file->action == DIFF_COPY ? "copy to " : "rename to ", "", &file->path);
    }
    if (!file->hashes.size)
        return;
    buffer_printf(text, "index %s", file->hashes.data);
    if (file->old_mode && file->old_mode == file->new_mode)
        buffer_printf(text, " %o", file->old_mode);
    buffer_append_byte(text, '\n');
}

static void write_hunks(struct buffer *text, struct range rest, bool crlf)
{
    while (range_size(rest)) {
        struct range line = range_take_line(&rest);
        bool is_whole_line = strchr("+- ", *line.start) && !range_starts_with(rest, "\\");
        line.end--;
        range_append(text, line);
        buffer_append_string(text, crlf && is_whole_line ? "\r\n" : "\n");
    }
}

static void write_file(struct buffer *text, const struct diff_file *file, bool crlf)
{
    const struct buffer *old_path = file->action >= DIFF_RENAME ? &file->source : &file->path;
    /* Only under a plain header may a change make its file, as `diff -N` needs. */
    if (file->is_git || file->action != DIFF_CHANGE || !file->starts_empty)
        write_git_header(text, file, old_path);
    if (file->is_binary) {
        buffer_append_string(text, "GIT binary patch\n");
        range_append(text, range_of(buffer_bytes(&file->body)));
    } else if (file->body.size) {
        write_name_line(text, "--- ", "a/", file->action == DIFF_CREATE ? NULL : old_path);
        write_name_line(text, "+++ ", "b/", file->action == DIFF_DELETE ? NULL : &file->path);
        write_hunks(text, range_of(buffer_bytes(&file->body)), crlf);
    }
}

void diff_write(struct buffer *text, const struct diff *diff, bool crlf)
{
    for (size_t i = 0; i < diff->count; i++) {
        if (!diff->files[i].is_dropped)
            write_file(text, &diff->files[i], crlf);
    }
}
