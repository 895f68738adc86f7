#include "grader/answers/diff_names.h"

#include <limits.h>
#include <strings.h>

#define PATH_BYTES_MAX 1024

/* Takes what follows a backslash. git writes a byte beyond ASCII as three octal digits. */
static char take_escape(struct range *text)
{
    static const char letters[] = "abtnvfr";
    unsigned byte = 0, digits = 0;
    for (; digits < 3 && range_size(*text) && *text->start >= '0' && *text->start <= '7'; digits++)
        byte = 8 * byte + (*text->start++ - '0');
    if (digits || !range_size(*text))
        return (char)byte;
    const char *letter = *text->start ? strchr(letters, *text->start) : NULL;
    text->start++;
    return (char)(letter ? '\a' + (letter - letters) : text->start[-1]);
}

/* Takes a quoted name, or else all that comes before a tab. */
static void take_name(struct buffer *name, struct range *text)
{
    buffer_truncate(name, 0);
    if (!range_starts_with(*text, "\"")) {
        const char *end = memchr(text->start, '\t', range_size(*text));
        range_append(name, end ? (struct range){text->start, end} : range_trim(*text));
        text->start = end ?: text->end;
        return;
    }
    for (text->start++; range_size(*text);) {
        char byte = *text->start++;
        if (byte == '"')
            break;
        if (byte == '\\')
            byte = take_escape(text);
        buffer_append_byte(name, byte);
    }
}

void diff_name_read(struct buffer *name, struct range text)
{
    take_name(name, &text);
}

static size_t prefix_size(const struct buffer *name)
{
    const char *slash = strchr(buffer_data(name), '/');
    return slash && slash > name->data && strncmp(name->data, "../", 3) != 0 ? slash + 1 - name->data : 0;
}

/* A first folder is a prefix if it is one letter, as git's are, or if the two names differ in it. */
static void drop_prefixes(struct buffer *first, struct buffer *second)
{
    size_t sizes[] = {prefix_size(first), prefix_size(second)};
    bool differ = sizes[0] && sizes[1] && strncmp(first->data, second->data, sizes[0]) != 0;
    if (differ || sizes[0] == strlen("a/"))
        buffer_consume(first, sizes[0]);
    if (differ || sizes[1] == strlen("b/"))
        buffer_consume(second, sizes[1]);
}

void diff_name_read_git(struct buffer *path, struct range text)
{
    struct buffer other = {0};
    text = range_trim(text);
    /* The names may hold spaces, but they are equally long unless their prefixes are not. */
    const char *gap = text.start + range_size(text) / 2;
    if (gap == text.end || *gap != ' ')
        gap = memchr(text.start, ' ', range_size(text));
    if (gap) {
        diff_name_read(&other, (struct range){text.start, gap});
        diff_name_read(path, (struct range){gap + 1, text.end});
        drop_prefixes(&other, path);
    }
    if (!range_equals(range_of(buffer_bytes(path)), range_of(buffer_bytes(&other))))
        buffer_truncate(path, 0);
    buffer_free(&other);
}

void diff_name_read_pair(struct buffer *old_path, struct buffer *new_path, struct range old_text,
                         struct range new_text)
{
    take_name(old_path, &old_text);
    take_name(new_path, &new_text);
    drop_prefixes(old_path, new_path);
    if (strcmp(buffer_data(old_path), "/dev/null") == 0)
        buffer_truncate(old_path, 0);
    /* `diff -N` dates a deleted file to the start of 1970, in the local time zone. */
    bool is_timeless =
        range_starts_with(new_text, "\t1970-01-01 ") || range_starts_with(new_text, "\t1969-12-31 ");
    if (strcmp(buffer_data(new_path), "/dev/null") == 0 ||
        (is_timeless &&
         !range_starts_with_range(old_text, (struct range){new_text.start, new_text.start + 5})))
        buffer_truncate(new_path, 0);
}

bool diff_name_check(const struct buffer *path, struct mayfly_error *error)
{
    if (!path->size)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a header does not say which file it is for");
    for (size_t i = 0; i < path->size; i++) {
        if (iscntrl((unsigned char)path->data[i]))
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a path holds a control character");
    }
    for (const char *part = path->data;; part++) {
        size_t size = strcspn(part, "/");
        if (size <= 2 && strspn(part, ".") >= size)
            return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                               "the path \"%.100s\" does not name a file inside the directory", path->data);
        if (size == strlen(".git") && strncasecmp(part, ".git", size) == 0)
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the path \"%.100s\" is one of git's own",
                               path->data);
        if (size > NAME_MAX || path->size > PATH_BYTES_MAX)
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the path \"%.100s\" is too long", path->data);
        part += size;
        if (!*part)
            return true;
    }
}

void diff_name_write(struct buffer *text, const char *prefix, const struct buffer *path)
{
    buffer_printf(text, "\"%s", prefix);
    for (size_t i = 0; i < path->size; i++) {
        if (path->data[i] == '"' || path->data[i] == '\\')
            buffer_append_byte(text, '\\');
        buffer_append_byte(text, path->data[i]);
    }
    buffer_append_byte(text, '"');
}
