/* Reads git's diffs and plain unified ones. Like git, it believes the counts of lines in a hunk's header. */
#include "grader/answers/diff.h"

#include "common/report.h"
#include "grader/answers/diff_names.h"

#include <stdlib.h>

#define FILES_MAX 10000
#define LINE_NUMBER_MAX 1000000000

/* Trimming a diff's text loses the blank lines of context at its end. GNU patch forgives this many. */
#define LOST_LINES_MAX 3

#define refuse(error, ...) (mayfly_fail(error, MAYFLY_ERROR_INVALID, __VA_ARGS__), false)

static bool take(struct range *text, const char *start)
{
    bool starts_so = range_starts_with(*text, start);
    text->start += starts_so ? strlen(start) : 0;
    return starts_so;
}

static bool take_number(struct range *text, unsigned base, size_t *number)
{
    const char *start = text->start;
    for (*number = 0;
         range_size(*text) && (unsigned)(*text->start - '0') < base && *number < LINE_NUMBER_MAX;)
        *number = base * *number + (*text->start++ - '0');
    return text->start > start;
}

static bool take_span(struct range *header, const char *sign, size_t *first, size_t *count)
{
    *count = 1;
    return take(header, sign) && take_number(header, 10, first) &&
           (!take(header, ",") || take_number(header, 10, count));
}

static bool starts_plain_file(struct range rest)
{
    return range_starts_with(range_take_line(&rest), "--- ") && range_starts_with(rest, "+++ ");
}

static void take_newline_note(struct buffer *body, struct range *rest)
{
    if (range_starts_with(*rest, "\\")) {
        range_take_line(rest);
        buffer_append_string(body, "\\ No newline at end of file\n");
    }
}

static bool read_hunk(struct diff_file *file, struct range *rest, struct mayfly_error *error)
{
    struct range header = range_take_line(rest);
    size_t old_first, old_left, new_first, new_left;
    if (!take_span(&header, "@@ -", &old_first, &old_left) ||
        !take_span(&header, " +", &new_first, &new_left) || !take(&header, " @@"))
        return refuse(error, "a hunk of %.100s has no line numbers", buffer_data(&file->path));
    file->starts_empty |= !file->body.size && (!old_left || !old_first);
    buffer_printf(&file->body, "@@ -%zu,%zu +%zu,%zu @@\n", old_first, old_left, new_first, new_left);
    while (old_left || new_left) {
        bool is_lost = !range_size(*rest) && old_left == new_left && old_left <= LOST_LINES_MAX;
        struct range line = is_lost ? range_of(bytes_of_string("\n")) : range_take_line(rest);
        bool lacks_mark = range_starts_with(line, "\n") || range_starts_with(line, "\t");
        bool is_context = lacks_mark || range_starts_with(line, " ");
        bool is_old = is_context || range_starts_with(line, "-");
        bool is_new = is_context || range_starts_with(line, "+");
        if (!(is_old || is_new) || is_old > old_left || is_new > new_left)
            return refuse(error, "the hunk at line %zu of %.100s does not have the lines that it counts",
                          old_first, buffer_data(&file->path));
        old_left -= is_old;
        new_left -= is_new;
        buffer_append_string(&file->body, lacks_mark ? " " : "");
        range_append(&file->body, line);
        take_newline_note(&file->body, rest);
    }
    return true;
}

/* The data is one or two blocks of base 85, for applying and for reverting. A blank line ends each. */
static void read_binary(struct diff_file *file, struct range *rest)
{
    file->is_binary = true;
    while (range_starts_with(*rest, "literal ") || range_starts_with(*rest, "delta ")) {
        range_append(&file->body, range_take_line(rest));
        for (struct range line; range_size(line = range_trim(range_take_line(rest)));) {
            if (!isalpha((unsigned char)*line.start) || memchr(line.start, ' ', range_size(line)))
                break;
            range_append(&file->body, line);
            buffer_append_byte(&file->body, '\n');
        }
        buffer_append_byte(&file->body, '\n');
    }
}

static unsigned mode_of(struct range text)
{
    size_t mode;
    take_number(&text, 8, &mode);
    return mode;
}

static void read_index(struct diff_file *file, struct range line)
{
    buffer_truncate(&file->hashes, 0);
    while (range_size(line) && (isxdigit((unsigned char)*line.start) || *line.start == '.'))
        buffer_append_byte(&file->hashes, *line.start++);
    if (take(&line, " ") && !file->old_mode && !file->new_mode)
        file->old_mode = file->new_mode = mode_of(line);
}

/* Returns false if the line is not one of those that git writes below "diff --git". */
static bool read_git_line(struct diff_file *file, struct range line)
{
    if (range_starts_with(line, "new file mode ") || range_starts_with(line, "deleted file mode "))
        file->action = *line.start == 'n' ? DIFF_CREATE : DIFF_DELETE;
    else if (range_starts_with(line, "rename ") || range_starts_with(line, "copy "))
        file->action = *line.start == 'r' ? DIFF_RENAME : DIFF_COPY;

    if (take(&line, "old mode ") || take(&line, "deleted file mode "))
        file->old_mode = mode_of(line);
    else if (take(&line, "new mode ") || take(&line, "new file mode "))
        file->new_mode = mode_of(line);
    else if (take(&line, "rename from ") || take(&line, "copy from "))
        diff_name_read(&file->source, line);
    else if (take(&line, "rename to ") || take(&line, "copy to "))
        diff_name_read(&file->path, line);
    else if (take(&line, "index "))
        read_index(file, line);
    else if (take(&line, "Binary files "))
        file->lacks_data = true;
    else
        return take(&line, "similarity index ") || take(&line, "dissimilarity index ");
    return true;
}

/* Of two names, such as x.orig and x, git changes the new one, unless that only adds to the old one. */
static void read_names(struct diff_file *file, struct range *rest)
{
    struct range old_line = range_take_line(rest), new_line = range_take_line(rest);
    struct buffer old_path = {0}, new_path = {0};
    take(&old_line, "--- ");
    take(&new_line, "+++ ");
    diff_name_read_pair(&old_path, &new_path, old_line, new_line);
    if (!old_path.size || !new_path.size)
        file->action = new_path.size ? DIFF_CREATE : DIFF_DELETE;
    struct range old_name = range_of(buffer_bytes(&old_path)), new_name = range_of(buffer_bytes(&new_path));
    bool is_old = !new_path.size || (old_path.size && range_starts_with_range(new_name, old_name));
    if (!file->path.size)
        range_append(&file->path, is_old ? old_name : new_name);
    buffer_free(&old_path);
    buffer_free(&new_path);
}

static bool read_file(struct diff_file *file, struct range *rest, struct mayfly_error *error)
{
    file->is_git = take(rest, "diff --git ");
    if (file->is_git) {
        diff_name_read_git(&file->path, range_take_line(rest));
        for (struct range after = *rest; read_git_line(file, range_take_line(&after));)
            *rest = after;
    }
    if (take(rest, "GIT binary patch\n"))
        read_binary(file, rest);
    else if (starts_plain_file(*rest))
        read_names(file, rest);
    if (!diff_name_check(&file->path, error) ||
        (file->action >= DIFF_RENAME && !diff_name_check(&file->source, error)))
        return false;
    while (!file->is_binary && range_starts_with(*rest, "@@")) {
        if (!read_hunk(file, rest, error))
            return false;
    }
    return file->body.size || file->lacks_data || file->old_mode != file->new_mode ||
           file->action != DIFF_CHANGE || refuse(error, "the header of %.100s has no hunk", file->path.data);
}

static bool read_files(struct diff *diff, struct range rest, struct mayfly_error *error)
{
    for (bool follows_file = false; range_size(rest);) {
        if (range_starts_with(rest, "diff --git ") || starts_plain_file(rest)) {
            if (diff->count == FILES_MAX)
                return refuse(error, "it names more than %d files", FILES_MAX);
            if (diff->count == diff->capacity) {
                diff->capacity = 2 * diff->capacity + 4;
                diff->files = allocated(reallocarray(diff->files, diff->capacity, sizeof *diff->files));
            }
            diff->files[diff->count] = (struct diff_file){0};
            if (!read_file(&diff->files[diff->count++], &rest, error))
                return false;
            follows_file = true;
            continue;
        }
        struct range line = range_take_line(&rest);
        if (range_starts_with(line, "@@ -"))
            return refuse(error, "a hunk follows neither a file's header nor the counted lines of another");
        /* The last is how `git format-patch` starts its signature. */
        diff->has_stray_lines |= follows_file && strchr("+- ", *line.start) && range_size(range_trim(line)) &&
                                 !range_is(line, "-- \n");
        follows_file = false;
    }
    return true;
}

/* A diff of files with CR LF has plain line ends in its own headers, unless it was converted as a whole. */
static bool was_saved_with_crlf(struct range rest)
{
    while (range_size(rest)) {
        struct range line = range_take_line(&rest);
        if (range_starts_with(line, "diff --git ") || range_starts_with(line, "--- "))
            return range_find(line, "\r\n");
    }
    return false;
}

bool diff_read(struct diff *diff, struct range text, struct mayfly_error *error)
{
    text = range_without_bom(text);
    *diff = (struct diff){.had_crlf = was_saved_with_crlf(text)};
    struct buffer lines = {0};
    while (range_size(text)) {
        struct range line = range_take_line(&text);
        line.end -= line.end[-1] == '\n';
        line.end -= diff->had_crlf && range_size(line) && line.end[-1] == '\r';
        range_append(&lines, line);
        buffer_append_byte(&lines, '\n');
    }
    bool is_read = read_files(diff, range_of(buffer_bytes(&lines)), error);
    buffer_free(&lines);
    return is_read;
}

void diff_free(struct diff *diff)
{
    for (size_t i = 0; i < diff->count; i++) {
        buffer_free(&diff->files[i].path);
        buffer_free(&diff->files[i].source);
        buffer_free(&diff->files[i].hashes);
        buffer_free(&diff->files[i].body);
    }
    free(diff->files);
}

bool diff_touches(const struct diff *diff, const char *path)
{
    for (size_t i = 0; i < diff->count; i++) {
        const struct diff_file *file = &diff->files[i];
        if (strcmp(buffer_data(&file->path), path) == 0 ||
            (file->action == DIFF_RENAME && strcmp(buffer_data(&file->source), path) == 0))
            return true;
    }
    return false;
}
