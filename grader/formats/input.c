/*
 * Bytes pass through two stages, each chosen by the first bytes that reach it: gzip, then UTF-16. zlib's
 * gzread is no use here, since on a pipe it waits until its buffer is full.
 */
#include "grader/formats/input.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "common/report.h"

#define CHUNK_BYTES 65536

enum encoding {
    ENCODING_UNKNOWN,
    ENCODING_UTF8,
    ENCODING_UTF16_LITTLE,
    ENCODING_UTF16_BIG
};

struct input {
    int fd;
    bool started, compressed, in_member, ended;
    enum encoding encoding;
    z_stream stream;
    struct buffer stored; /* read, and not yet inflated */
    struct buffer plain;  /* inflated, and not yet decoded */
    const char *failure;
};

struct input *input_open(int fd)
{
    struct input *input = allocated(calloc(1, sizeof *input));
    input->fd = fd;
    return input;
}

void input_close(struct input *input)
{
    if (input->compressed)
        inflateEnd(&input->stream);
    buffer_free(&input->stored);
    buffer_free(&input->plain);
    free(input);
}

const char *input_failure(const struct input *input)
{
    return input->failure;
}

static bool stop(struct input *input, const char *failure)
{
    input->ended = true;
    if (!input->failure)
        input->failure = failure;
    return false;
}

static bool read_stored(struct input *input, struct buffer *text)
{
    while (!input->ended) {
        ssize_t size = read(input->fd, buffer_reserve(text, CHUNK_BYTES), CHUNK_BYTES);
        if (size > 0) {
            buffer_commit(text, size);
            return true;
        }
        if (size < 0 && errno == EAGAIN)
            poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, -1);
        else if (size == 0 || errno != EINTR)
            stop(input, size ? strerror(errno) : NULL);
    }
    return false;
}

static bool inflate_some(struct input *input)
{
    z_stream *stream = &input->stream;
    while (!input->failure) {
        stream->next_in = (Bytef *)input->stored.data;
        stream->avail_in = input->stored.size;
        stream->next_out = (Bytef *)buffer_reserve(&input->plain, CHUNK_BYTES);
        stream->avail_out = CHUNK_BYTES;
        input->in_member |= input->stored.size > 0;
        int status = inflate(stream, Z_NO_FLUSH);
        buffer_consume(&input->stored, input->stored.size - stream->avail_in);
        buffer_commit(&input->plain, CHUNK_BYTES - stream->avail_out);
        if (status == Z_STREAM_END) { /* files that were joined make one stream of several members */
            input->in_member = false;
            inflateReset(stream);
        } else if (status != Z_OK && status != Z_BUF_ERROR) {
            stop(input, "the gzip data is damaged");
        }
        if (stream->avail_out < CHUNK_BYTES)
            return true;
        if (!input->stored.size && !read_stored(input, &input->stored))
            return stop(input, input->in_member ? "the gzip data is cut short" : NULL);
    }
    return false;
}

static bool read_plain(struct input *input)
{
    if (!input->started) {
        input->started = true;
        while (input->plain.size < 2 && read_stored(input, &input->plain))
            continue;
        if (input->plain.size < 2 || memcmp(input->plain.data, "\x1f\x8b", 2) != 0)
            return input->plain.size > 0;
        if (inflateInit2(&input->stream, 16 + MAX_WBITS) != Z_OK)
            return stop(input, "zlib cannot start");
        input->compressed = true;
        input->stored = input->plain;
        input->plain = (struct buffer){0};
    }
    return input->compressed ? inflate_some(input) : read_stored(input, &input->plain);
}

/* JSON starts with an ASCII character, so UTF-16 shows even without a byte order mark. */
static enum encoding detect_encoding(const struct buffer *plain)
{
    const unsigned char *start = (const unsigned char *)plain->data;
    if (plain->size < 2)
        return ENCODING_UTF8;
    if ((start[0] == 0xff && start[1] == 0xfe) || (start[0] && !start[1]))
        return ENCODING_UTF16_LITTLE;
    if ((start[0] == 0xfe && start[1] == 0xff) || (!start[0] && start[1]))
        return ENCODING_UTF16_BIG;
    return ENCODING_UTF8;
}

static uint32_t unit_at(const struct input *input, size_t offset)
{
    const unsigned char *unit = (const unsigned char *)input->plain.data + offset;
    return input->encoding == ENCODING_UTF16_BIG ? unit[0] << 8 | unit[1] : unit[1] << 8 | unit[0];
}

static void append_character(struct buffer *text, uint32_t character)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int continuations = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    buffer_append_byte(text, (char)(leads[continuations] | character >> 6 * continuations));
    while (continuations--)
        buffer_append_byte(text, (char)(0x80 | (character >> 6 * continuations & 0x3f)));
}

static void decode_utf16(struct input *input, struct buffer *text)
{
    size_t offset = 0;
    for (; offset + 2 <= input->plain.size; offset += 2) {
        uint32_t character = unit_at(input, offset);
        if (character >> 10 == 0xd800 >> 10) {
            if (offset + 4 > input->plain.size)
                break;
            uint32_t low = unit_at(input, offset + 2);
            if (low >> 10 == 0xdc00 >> 10) {
                character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
                offset += 2;
            }
        }
        if (character >> 11 == 0xd800 >> 11)
            buffer_printf(text, "\\u%04x", character); /* a lone one can only stand in a string */
        else
            append_character(text, character);
    }
    buffer_consume(&input->plain, offset);
}

bool input_read(struct input *input, struct buffer *text)
{
    if (!read_plain(input))
        return input->plain.size ? stop(input, "the UTF-16 text is cut short") : false;
    if (input->encoding == ENCODING_UNKNOWN) {
        while (input->plain.size < 2 && read_plain(input))
            continue;
        input->encoding = detect_encoding(&input->plain);
    }
    if (input->encoding == ENCODING_UTF8) {
        buffer_append(text, input->plain.data, input->plain.size);
        buffer_truncate(&input->plain, 0);
    } else {
        decode_utf16(input, text);
    }
    return true;
}
