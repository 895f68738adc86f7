/* XXH3-128, which names stored files and finds damage in them. It is no defence against a forger. */
#ifndef COMMON_HASH_H
#define COMMON_HASH_H

#include "mayfly.h"

#define HASH_DIGITS 32

struct hash {
    uint8_t bytes[16]; /* in the order that `xxhsum -H2` prints */
};

struct hash_text {
    char digits[HASH_DIGITS + 1];
};

struct hash hash_bytes(const void *data, size_t size);
bool hash_equal(struct hash first, struct hash second);
struct hash_text hash_format(struct hash hash);
bool hash_parse(const char *text, struct hash *hash); /* reads HASH_DIGITS characters at most */

/* Of the file's first `size` bytes, or all of a shorter file. On failure errno says why. */
bool hash_file(int fd, uint64_t size, struct hash *hash);

/* XXH3-64. The grader's seeds and resume notes are made from it, so its values must never change. */
uint64_t hash64(const void *data, size_t size, uint64_t seed);

struct hasher;
struct hasher *hasher_create(void); /* NULL if memory ran out */
void hasher_add(struct hasher *hasher, const void *data, size_t size);
struct hash hasher_result(const struct hasher *hasher);
void hasher_free(struct hasher *hasher);

#endif
