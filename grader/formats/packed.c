/* The opcodes are those of Python's pickletools, protocols 1 to 5. */
#include "grader/formats/packed.h"

#include "common/encoding.h"

#include <ctype.h>
#include <zlib.h>

#define CHUNK_BYTES (1 << 20)

enum opcode {
    OPCODE_STOP = '.',
    OPCODE_BINUNICODE = 'X',
    OPCODE_BINPUT = 'q',
    OPCODE_SETITEM = 's',
    OPCODE_EMPTY_DICT = '}',
    OPCODE_PROTO = 0x80,
    OPCODE_SHORT_BINUNICODE = 0x8c,
    OPCODE_BINUNICODE8 = 0x8d,
    OPCODE_MEMOIZE = 0x94,
    OPCODE_FRAME = 0x95,
};

/* Returns the size of the number that follows an opcode, or -1 if such a pickle never has that opcode. */
static int operand_size(unsigned char opcode)
{
    switch (opcode) {
    case OPCODE_EMPTY_DICT:
    case OPCODE_MEMOIZE:
    case OPCODE_SETITEM:
        return 0;
    case OPCODE_PROTO:
    case OPCODE_BINPUT:
    case OPCODE_SHORT_BINUNICODE:
        return 1;
    case OPCODE_BINUNICODE:
        return 4;
    case OPCODE_BINUNICODE8:
    case OPCODE_FRAME:
        return 8;
    default:
        return -1;
    }
}

bool packed_find_string(struct mayfly_bytes pickle, struct mayfly_bytes *string)
{
    const unsigned char *data = pickle.data;
    bool found = false, in_dict = false, has_key = false;
    for (size_t at = 0; at < pickle.size;) {
        unsigned char opcode = data[at++];
        if (opcode == OPCODE_STOP)
            return found && in_dict == has_key && at == pickle.size;
        in_dict |= opcode == OPCODE_EMPTY_DICT;
        int size = operand_size(opcode);
        if (size < 0 || (size_t)size > pickle.size - at)
            return false;
        uint64_t operand = 0;
        for (int i = 0; i < size; i++)
            operand |= (uint64_t)data[at++] << 8 * i;
        if (opcode == OPCODE_SHORT_BINUNICODE || opcode == OPCODE_BINUNICODE ||
            opcode == OPCODE_BINUNICODE8) {
            if (found || operand > pickle.size - at)
                return false;
            *string = (struct mayfly_bytes){data + at, operand};
            at += operand;
            if (in_dict && !has_key && bytes_equal_string(*string, "input_output"))
                has_key = true;
            else
                found = true;
        }
    }
    return false;
}

static const char *inflate_all(struct buffer *text, const struct buffer *compressed)
{
    z_stream stream = {.next_in = (Bytef *)compressed->data, .avail_in = compressed->size};
    int status = inflateInit(&stream);
    while (status == Z_OK && text->size <= PACKED_BYTES_MAX) {
        stream.next_out = (Bytef *)buffer_reserve(text, CHUNK_BYTES);
        stream.avail_out = CHUNK_BYTES;
        status = inflate(&stream, Z_NO_FLUSH);
        buffer_commit(text, CHUNK_BYTES - stream.avail_out);
    }
    inflateEnd(&stream);
    if (status == Z_OK)
        return "unpacks to more than 1 GiB";
    return status == Z_STREAM_END ? NULL : "is neither JSON nor whole zlib data";
}

static bool is_among(unsigned char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

bool packed_looks_so(struct mayfly_bytes text)
{
    const unsigned char *data = text.data;
    if (text.size < 2 || data[0] != 'e' || !is_among(data[1], "AFJN")) /* zlib's four headers */
        return false;
    size_t size = 0;
    while (size < text.size && (isalnum(data[size]) || is_among(data[size], "+/-_=\r\n")))
        size++;
    return size == text.size;
}

const char *packed_read(struct buffer *text, struct mayfly_bytes packed)
{
    struct buffer compressed = {0};
    const char *failure =
        base64_decode(&compressed, packed) ? inflate_all(text, &compressed) : "is neither JSON nor base64";
    buffer_free(&compressed);
    if (failure)
        return failure;
    struct mayfly_bytes string;
    if (!packed_find_string(buffer_bytes(text), &string))
        return "is a pickle of something other than one string";
    buffer_consume(text, (const char *)string.data - text->data);
    buffer_truncate(text, string.size);
    return NULL;
}
