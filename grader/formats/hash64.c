/* xxHash is compiled in, so that the command does not link with its library. */
#include "grader/formats/hash64.h"

#ifndef __clang_analyzer__ /* which would report on xxHash's own code */
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

uint64_t hash64(const void *data, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, size, seed);
}
