/* Splits a multipart body at its boundaries and reads each part's Content-Disposition. Nothing is copied. */
#include "frontends/http/multipart.h"

#include <string.h>
#include <strings.h>

static bool starts_with(const char *text, const char *end, const char *prefix)
{
    size_t size = strlen(prefix);
    return (size_t)(end - text) >= size && strncasecmp(text, prefix, size) == 0;
}

/* One character of a quoted value. Browsers and httpx write %22, %0D and %0A; others use backslashes. */
static char read_quoted_character(const char **cursor, const char *end)
{
    static const struct {
        const char *escape;
        char meaning;
    } escapes[] = {{"%22", '"'}, {"%0D", '\r'}, {"%0A", '\n'}, {"\\\"", '"'}, {"\\\\", '\\'}};

    for (size_t i = 0; i < sizeof escapes / sizeof *escapes; i++) {
        if (starts_with(*cursor, end, escapes[i].escape)) {
            *cursor += strlen(escapes[i].escape);
            return escapes[i].meaning;
        }
    }
    return *(*cursor)++;
}

/* Copies the parameter `name=` of a header's value, or "" if there is none. False if it cannot be held. */
static bool read_parameter(const char *text, const char *end, const char *name, char *value, size_t capacity)
{
    value[0] = '\0';
    while ((text = memchr(text, ';', end - text))) {
        do
            text++;
        while (text < end && (*text == ' ' || *text == '\t'));
        bool wanted = starts_with(text, end, name);
        while (text < end && *text != '=' && *text != ';')
            text++;
        if (text == end || *text == ';')
            continue;
        text++;
        bool quoted = text < end && *text == '"';
        text += quoted;

        size_t size = 0;
        while (text < end && (quoted ? *text != '"' : *text != ';' && *text != ' ')) {
            char character = quoted ? read_quoted_character(&text, end) : *text++;
            if (!wanted)
                continue;
            if (character == '\0' || size + 1 == capacity)
                return false;
            value[size++] = character;
            value[size] = '\0';
        }
        if (wanted)
            return !quoted || text < end;
    }
    return true;
}

static bool refuse(struct multipart *reader, const char *problem)
{
    reader->problem = problem;
    return false;
}

void multipart_open(struct multipart *reader, const char *content_type, struct mayfly_bytes body)
{
    const char *start = body.size ? body.data : "";
    *reader = (struct multipart){.delimiter = "\r\n--", .end = start + body.size};
    char *boundary = reader->delimiter + 4;
    if (!read_parameter(content_type, content_type + strlen(content_type), "boundary=", boundary,
                        sizeof reader->delimiter - 4) ||
        !boundary[0]) {
        refuse(reader, "its Content-Type has no usable boundary");
        return;
    }
    size_t size = reader->delimiter_size = strlen(reader->delimiter);

    /* The first delimiter needs no line break before it. */
    if (body.size >= size - 2 && memcmp(start, reader->delimiter + 2, size - 2) == 0) {
        reader->next = start + size - 2;
        return;
    }
    const char *first = memmem(start, body.size, reader->delimiter, size);
    if (first)
        reader->next = first + size;
    else
        refuse(reader, "its boundary does not occur in it");
}

bool multipart_next(struct multipart *reader, struct multipart_part *part)
{
    const char *line = reader->next, *end = reader->end;
    if (reader->problem || starts_with(line, end, "--"))
        return false;
    while (line < end && (*line == ' ' || *line == '\t'))
        line++;
    if (!starts_with(line, end, "\r\n"))
        return refuse(reader, "a boundary is not followed by a line break");

    part->name[0] = part->filename[0] = '\0';
    for (line += 2; !starts_with(line, end, "\r\n");) {
        const char *line_end = memmem(line, end - line, "\r\n", 2);
        if (!line_end)
            return refuse(reader, "it ends inside a part's headers");
        if (starts_with(line, line_end, "Content-Disposition:") &&
            !(read_parameter(line, line_end, "name=", part->name, sizeof part->name) &&
              read_parameter(line, line_end, "filename=", part->filename, sizeof part->filename)))
            return refuse(reader, "a part's name or filename is malformed or too long");
        line = line_end + 2;
    }

    const char *content = line + 2;
    const char *content_end = memmem(content, end - content, reader->delimiter, reader->delimiter_size);
    if (!content_end)
        return refuse(reader, "it ends before its closing boundary");
    part->content = (struct mayfly_bytes){content, content_end - content};
    reader->next = content_end + reader->delimiter_size;
    return true;
}
