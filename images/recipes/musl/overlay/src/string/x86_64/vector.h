/* What the string functions in this folder share. They use SSE2, which every x86-64 processor has, in place
 * of musl's `rep` instructions and byte loops: those take tens of cycles on the short strings that an
 * interpreter mostly handles. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VECTOR_BYTES ((size_t)16)
#define ALL_BYTES 0xffffU
/* From this size on, `rep movsb` and `rep stosb` repay their slow start. */
#define REP_FROM_BYTES 2048

typedef char vector __attribute__((vector_size(VECTOR_BYTES), may_alias, aligned(1)));
typedef int wide_vector __attribute__((vector_size(VECTOR_BYTES), may_alias, aligned(1)));
typedef uint64_t any_uint64 __attribute__((may_alias, aligned(1)));
typedef uint32_t any_uint32 __attribute__((may_alias, aligned(1)));

/* Bit i is set if byte i is marked, as a comparison marks it. */
static inline unsigned marked_bytes(vector marks)
{
    return __builtin_ia32_pmovmskb128(marks);
}

/* Bit i is set if byte i is the same in both. */
static inline unsigned equal_bytes(vector left, vector right)
{
    return marked_bytes(left == right);
}

/* An aligned vector lies in one page, so it may be read whenever any of its bytes may. */
static inline const vector *vector_holding(const void *byte)
{
    return (const vector *)((uintptr_t)byte & -VECTOR_BYTES);
}

/* Long blocks are taken a stride at a time, with one branch for each. An aligned stride lies in one page. */
#define STRIDE_VECTORS 8
#define STRIDE_BYTES (STRIDE_VECTORS * VECTOR_BYTES)

static inline bool starts_stride(const void *address)
{
    return (uintptr_t)address % STRIDE_BYTES == 0;
}

static inline bool stride_has_byte(const vector *stride, vector wanted)
{
    vector found = {0};
#pragma GCC unroll 8
    for (size_t i = 0; i < STRIDE_VECTORS; i++)
        found |= stride[i] == wanted;
    return marked_bytes(found);
}

static inline bool strides_are_equal(const vector *left, const vector *right)
{
    vector equal = ~(vector){0};
#pragma GCC unroll 8
    for (size_t i = 0; i < STRIDE_VECTORS; i++)
        equal &= left[i] == right[i];
    return marked_bytes(equal) == ALL_BYTES;
}

/* The offset of the first byte that differs, or `size`. It reads nothing outside the two blocks. */
static inline size_t first_difference(const char *left, const char *right, size_t size)
{
    size_t at = 0;
    while (size - at >= VECTOR_BYTES) {
        unsigned equal = equal_bytes(*(const vector *)(left + at), *(const vector *)(right + at));
        if (equal != ALL_BYTES)
            return at + __builtin_ctz(~equal);
        at += VECTOR_BYTES;
        if (at == STRIDE_BYTES) {
            while (size - at >= STRIDE_BYTES &&
                   strides_are_equal((const vector *)(left + at), (const vector *)(right + at)))
                at += STRIDE_BYTES;
        }
    }
    for (; size - at >= sizeof(uint32_t); at += sizeof(uint32_t)) {
        uint32_t different = *(const any_uint32 *)(left + at) ^ *(const any_uint32 *)(right + at);
        if (different)
            return at + __builtin_ctz(different) / 8;
    }
    while (at < size && left[at] == right[at])
        at++;
    return at;
}
