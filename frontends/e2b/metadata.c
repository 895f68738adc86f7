/* A file's metadata comes in an upload's headers, and goes back as JSON. Between the two it is libmayfly's
 * items. */
#include "frontends/e2b/envd.h"

#include <ctype.h>
#include <string.h>

#define HEADER_PREFIX "X-Metadata-"
#define ATTRIBUTE_PREFIX_BYTES (sizeof "user.e2b." - 1)

enum {
    KEY_BYTES_MAX = 255 - ATTRIBUTE_PREFIX_BYTES,
    ALL_BYTES_MAX = 4096,
};

static bool is_printable(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

bool e2b_read_metadata(struct request *request, struct buffer *items)
{
    size_t total = 0;
    const struct evkeyval *header;
    TAILQ_FOREACH (header, &request->incoming.headers, next) {
        if (strncasecmp(header->key, HEADER_PREFIX, strlen(HEADER_PREFIX)) != 0 ||
            request_header(request, header->key) !=
                header->value) /* of two with one name, the first counts */
            continue;
        const char *key = header->key + strlen(HEADER_PREFIX);
        uint32_t size = strlen(header->value);
        if (!key[0] || strlen(key) > KEY_BYTES_MAX || !is_printable(key) || !is_printable(header->value))
            return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID,
                               "invalid metadata: it must be printable ASCII, with keys of 1 to %d bytes",
                               KEY_BYTES_MAX);
        total += ATTRIBUTE_PREFIX_BYTES + strlen(key) + size;
        if (total > ALL_BYTES_MAX)
            return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID,
                               "invalid metadata: it may be at most %d bytes, with %zu added for each key",
                               ALL_BYTES_MAX, ATTRIBUTE_PREFIX_BYTES);
        do
            buffer_append_byte(items, (char)tolower(*key));
        while (*key++);
        buffer_append(items, &size, sizeof size);
        buffer_append(items, header->value, size);
    }
    return true;
}

/* A program may have set any bytes. What is not text is left out, as E2B leaves it. */
void e2b_write_metadata(struct buffer *text, struct mayfly_bytes items)
{
    struct mayfly_bytes key, value;
    uint32_t size;
    member_json(text, "metadata", "{");
    while (bytes_split(&items, &key, strnlen(items.data, items.size) + 1) &&
           bytes_take(&items, &size, sizeof size) && bytes_split(&items, &value, size))
        if (utf8_is_valid(key) && utf8_is_valid(value))
            member_bytes(text, key.data, value);
    buffer_append_byte(text, '}');
}
