/* XXH3-64. Seeds and resume notes are made from it, so its values must never change. */
#ifndef GRADER_FORMATS_HASH64_H
#define GRADER_FORMATS_HASH64_H

#include <stddef.h>
#include <stdint.h>

uint64_t hash64(const void *data, size_t size, uint64_t seed);

#endif
