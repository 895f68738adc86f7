/*
 * Bytes pass through two stages, gzip and then UTF-16 or Parquet, and each is used only if the first bytes
 * that reach it call for it. zlib's gzread will not do, since on a pipe it waits until its buffer is full.
 */
#include "grader/formats/input.h"

#include "grader/formats/converter.h"
#include "grader/formats/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#define CHUNK_BYTES 65536

void input_close(struct input *input)
{
    if (input->compressed)
        inflateEnd(&input->stream);
    if (input->utf16)
        iconv_close(input->utf16);
    if (input->parquet)
        converter_close(input->parquet);
    buffer_free(&input->stored);
    buffer_free(&input->plain);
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

/* More bytes are awaited only while they could spell the magic, which no JSON starts like. */
static bool is_parquet(struct input *input)
{
    size_t size = strlen(PARQUET_MAGIC);
    while (input->plain.size < size && memcmp(input->plain.data, PARQUET_MAGIC, input->plain.size) == 0 &&
           read_plain(input))
        continue;
    return input->plain.size >= size && memcmp(input->plain.data, PARQUET_MAGIC, size) == 0;
}

/* Parquet has its index at the end, so what comes from a pipe or from gzip is first copied to a file. */
static bool open_parquet(struct input *input)
{
    bool is_whole_file = !input->compressed && lseek(input->fd, 0, SEEK_CUR) == (off_t)input->plain.size;
    int fd = is_whole_file ? fcntl(input->fd, F_DUPFD_CLOEXEC, 0) : -1;
    for (bool more = fd < 0; more; more = read_plain(input)) {
        if (!spool_write(&fd, buffer_bytes(&input->plain), &input->error))
            stop(input, input->error.message);
        buffer_truncate(&input->plain, 0);
    }
    buffer_truncate(&input->plain, 0);
    input->parquet = converter_open_parquet(fd);
    input->ended = input->failure != NULL;
    return !input->ended;
}

static bool read_parquet(struct input *input, struct buffer *text)
{
    return !input->ended && (converter_read(input->parquet, text, &input->error) ||
                             stop(input, *input->error.message ? input->error.message : NULL));
}

/* JSON starts with an ASCII character, so the first two bytes show UTF-16 even without a byte order mark. */
static bool choose_encoding(struct input *input)
{
    while (input->plain.size < 2 && read_plain(input))
        continue;
    input->has_encoding = true;
    const unsigned char *start = (const unsigned char *)input->plain.data;
    unsigned first = input->plain.size < 2 ? 0 : start[0] << 8 | start[1];
    if (first != 0xfeff && first != 0xfffe && !(first >> 8) == !(first & 0xff))
        return true;
    input->big_endian = first == 0xfeff || first <= 0xff;
    iconv_t converter = iconv_open("UTF-8", input->big_endian ? "UTF-16BE" : "UTF-16LE");
    if ((intptr_t)converter == -1)
        return stop(input, "the file is UTF-16, for which this machine's iconv has no converter");
    input->utf16 = converter;
    return true;
}

/* A character that is cut short stays in `plain` until the rest of it has been read. */
static void convert_utf16(struct input *input, struct buffer *text)
{
    char *next = input->plain.data;
    for (size_t left = input->plain.size; left;) {
        size_t room = 2 * left, unused = room;
        char *out = buffer_reserve(text, room);
        bool is_refused = iconv(input->utf16, &next, &left, &out, &unused) == (size_t)-1 && errno == EILSEQ;
        buffer_commit(text, room - unused);
        if (!is_refused)
            break;
        /* iconv refuses a lone surrogate. Python's strings can hold one, and JSON has an escape for it. */
        const unsigned char *unit = (const unsigned char *)next;
        buffer_printf(text, "\\u%02x%02x", unit[!input->big_endian], unit[input->big_endian]);
        next += 2;
        left -= 2;
    }
    buffer_consume(&input->plain, next - input->plain.data);
}

bool input_read(struct input *input, struct buffer *text)
{
    if (input->parquet)
        return read_parquet(input, text);
    if (!read_plain(input))
        return input->plain.size ? stop(input, "the UTF-16 text is cut short") : false;
    if (!input->has_encoding && is_parquet(input))
        return open_parquet(input) && read_parquet(input, text);
    if (!input->has_encoding && !choose_encoding(input))
        return false;
    if (input->utf16) {
        convert_utf16(input, text);
    } else {
        buffer_append(text, input->plain.data, input->plain.size);
        buffer_truncate(&input->plain, 0);
    }
    return true;
}
