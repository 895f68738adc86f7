/* Wraps xxHash, which is compiled in so that the library needs nothing but libc. */
#include "common/hash.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef __clang_analyzer__ /* which would report on xxHash's own code */
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

#define READ_SIZE (128 * 1024)

static const char hex_digits[] = "0123456789abcdef";

static struct hash canonical(XXH128_hash_t value)
{
    XXH128_canonical_t ordered;
    XXH128_canonicalFromHash(&ordered, value);
    struct hash hash;
    memcpy(hash.bytes, ordered.digest, sizeof hash.bytes);
    return hash;
}

struct hash hash_bytes(const void *data, size_t size)
{
    return canonical(XXH3_128bits(data, size));
}

uint64_t hash64(const void *data, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, size, seed);
}

bool hash_equal(struct hash first, struct hash second)
{
    return memcmp(first.bytes, second.bytes, sizeof first.bytes) == 0;
}

struct hash_text hash_format(struct hash hash)
{
    struct hash_text text = {0};
    for (size_t i = 0; i < sizeof hash.bytes; i++) {
        text.digits[2 * i] = hex_digits[hash.bytes[i] >> 4];
        text.digits[2 * i + 1] = hex_digits[hash.bytes[i] & 15];
    }
    return text;
}

bool hash_parse(const char *text, struct hash *hash)
{
    *hash = (struct hash){0};
    for (size_t i = 0; i < HASH_DIGITS; i++) {
        const char *digit = text[i] ? strchr(hex_digits, text[i]) : NULL;
        if (!digit)
            return false;
        hash->bytes[i / 2] = hash->bytes[i / 2] << 4 | (digit - hex_digits);
    }
    return true;
}

struct hasher *hasher_create(void)
{
    XXH3_state_t *state = XXH3_createState();
    if (state)
        XXH3_128bits_reset(state);
    return (struct hasher *)state;
}

void hasher_add(struct hasher *hasher, const void *data, size_t size)
{
    XXH3_128bits_update((XXH3_state_t *)hasher, data, size);
}

struct hash hasher_result(const struct hasher *hasher)
{
    return canonical(XXH3_128bits_digest((const XXH3_state_t *)hasher));
}

void hasher_free(struct hasher *hasher)
{
    if (hasher)
        XXH3_freeState((XXH3_state_t *)hasher);
}

/* Reads, because a mapped file that shrinks would raise SIGBUS. */
bool hash_file(int fd, uint64_t size, struct hash *hash)
{
    struct hasher *hasher = hasher_create();
    void *block = malloc(READ_SIZE);
    bool ok = hasher && block;
    for (uint64_t offset = 0; ok && offset < size;) {
        ssize_t got = pread(fd, block, size - offset < READ_SIZE ? size - offset : READ_SIZE, offset);
        if (got == 0)
            break;
        if (got < 0) {
            ok = errno == EINTR;
            continue;
        }
        hasher_add(hasher, block, got);
        offset += got;
    }
    if (ok)
        *hash = hasher_result(hasher);
    free(block);
    hasher_free(hasher);
    return ok;
}
