/* memmove, which is memcpy too. Each case loads its ends before it stores, so overlap needs no test until
 * the loops. */
#include "vector.h"
#include <string.h>

#define COPY_BOTH_ENDS(type, to, from, size)                                                                 \
    do {                                                                                                     \
        type first = *(const type *)(from), last = *(const type *)((from) + (size) - sizeof(type));          \
        *(type *)(to) = first;                                                                               \
        *(type *)((to) + (size) - sizeof(type)) = last;                                                      \
    } while (0)

struct __attribute__((may_alias)) pair {
    vector low, high;
};

static inline struct pair load_pair(const char *from)
{
    return (struct pair){*(const vector *)from, *(const vector *)(from + VECTOR_BYTES)};
}

static inline void store_pair(char *to, struct pair pair)
{
    *(vector *)to = pair.low;
    *(vector *)(to + VECTOR_BYTES) = pair.high;
}

/* For more than one pair. The loops store at aligned addresses, and the two ends cover what they miss. */
static inline void move_pairs(char *to, const char *from, size_t size)
{
    const size_t step = sizeof(struct pair);
    struct pair first = load_pair(from), last = load_pair(from + size - step);
    if ((uintptr_t)to - (uintptr_t)from >= size) {
        for (size_t done = step - (uintptr_t)to % step; done < size - step; done += step)
            store_pair(to + done, load_pair(from + done));
    } else {
        for (size_t left = size - (uintptr_t)(to + size) % step; left > step; left -= step)
            store_pair(to + left - step, load_pair(from + left - step));
    }
    store_pair(to, first);
    store_pair(to + size - step, last);
}

void *memmove(void *destination, const void *source, size_t size)
{
    char *to = destination;
    const char *from = source;
    if (size > 2 * VECTOR_BYTES) {
        if (size >= REP_FROM_BYTES && (uintptr_t)to - (uintptr_t)from >= size &&
            (uintptr_t)from - (uintptr_t)to >= size)
            __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
        else
            move_pairs(to, from, size);
    } else if (size >= VECTOR_BYTES) {
        COPY_BOTH_ENDS(vector, to, from, size);
    } else if (size >= sizeof(uint64_t)) {
        COPY_BOTH_ENDS(any_uint64, to, from, size);
    } else if (size >= sizeof(uint32_t)) {
        COPY_BOTH_ENDS(any_uint32, to, from, size);
    } else if (size > 0) {
        char middle = from[size / 2];
        COPY_BOTH_ENDS(char, to, from, size);
        to[size / 2] = middle;
    }
    return destination;
}

void *memcpy(void *restrict, const void *restrict, size_t) __attribute__((alias("memmove")));
