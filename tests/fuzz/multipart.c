/* Fuzzes the reader of uploads. The input's first line is the Content-Type, and the rest is the body. */
#include "frontends/http/multipart.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *start = (const char *)data, *end = start + size, *line_end = memchr(data, '\n', size);
    if (!line_end)
        return 0;
    char *content_type = strndup(start, line_end - start);
    struct multipart reader;
    struct multipart_part part;
    const char *reached = line_end + 1;
    multipart_open(&reader, content_type, (struct mayfly_bytes){reached, end - reached});
    free(content_type);

    /* Parts lie in order within the body, and none holds a delimiter. */
    while (multipart_next(&reader, &part)) {
        const char *content = part.content.data;
        assert(content > reached && part.content.size <= (size_t)(end - content));
        assert(!memmem(content, part.content.size, reader.delimiter, reader.delimiter_size));
        assert(strlen(part.name) < sizeof part.name && strlen(part.filename) < sizeof part.filename);
        reached = content + part.content.size;
    }
    return 0;
}
