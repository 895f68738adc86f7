/* Searches in text, which may hold any bytes. */
#include "grader/formats/source.h"

bool source_contains(struct mayfly_bytes source, const char *part)
{
    return source.size && memmem(source.data, source.size, part, strlen(part));
}

size_t source_count_mentions(struct mayfly_bytes source, struct mayfly_bytes name)
{
    const char *start = source.size ? source.data : "", *end = start + source.size;
    size_t count = 0;
    for (const char *at = start; (at = memmem(at, end - at, name.data, name.size)); at++) {
        bool starts = at == start || (!source_is_name_byte(at[-1]) && at[-1] != '.');
        count += starts && (at + name.size == end || !source_is_name_byte(at[name.size]));
    }
    return count;
}

struct mayfly_bytes source_first_name(struct mayfly_bytes source)
{
    size_t size = 0;
    while (size < source.size && source_is_name_byte(((const unsigned char *)source.data)[size]))
        size++;
    return (struct mayfly_bytes){source.data, size};
}

const char *source_find_line(struct mayfly_bytes source, const char *start)
{
    const char *first = source.size ? source.data : "", *end = first + source.size;
    for (const char *at = first; (at = memmem(at, end - at, start, strlen(start))); at++) {
        if (at == first || at[-1] == '\n')
            return at;
    }
    return NULL;
}

struct mayfly_bytes source_of(yyjson_val *value)
{
    return text_without_bom(json_get_bytes(value));
}

struct mayfly_bytes source_trimmed(struct mayfly_bytes source)
{
    const unsigned char *start = source.size ? source.data : "", *end = start + source.size;
    while (start < end && isspace(*start))
        start++;
    while (start < end && isspace(end[-1]))
        end--;
    return (struct mayfly_bytes){start, end - start};
}

bool source_starts_with(struct mayfly_bytes source, const char *start)
{
    struct mayfly_bytes part;
    return bytes_split(&source, &part, strlen(start)) && bytes_equal_string(part, start);
}

bool source_ends_with(struct mayfly_bytes source, const char *end)
{
    struct mayfly_bytes before;
    return source.size >= strlen(end) && bytes_split(&source, &before, source.size - strlen(end)) &&
           bytes_equal_string(source, end);
}
