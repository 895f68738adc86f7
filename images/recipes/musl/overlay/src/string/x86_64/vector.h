/* What the string functions in this folder share. They use SSE2, which every x86-64 processor has, in place
 * of musl's `rep` instructions and byte loops: those take tens of cycles on the short strings that an
 * interpreter mostly handles. */
#include <stddef.h>
#include <stdint.h>

#define VECTOR_BYTES ((size_t)16)
/* From this size on, `rep movsb` and `rep stosb` repay their slow start. */
#define REP_FROM_BYTES 2048

typedef char vector __attribute__((vector_size(VECTOR_BYTES), may_alias, aligned(1)));
typedef uint64_t any_uint64 __attribute__((may_alias, aligned(1)));
typedef uint32_t any_uint32 __attribute__((may_alias, aligned(1)));

/* Bit i is set if byte i is the same in both. */
static inline unsigned equal_bytes(vector left, vector right)
{
    return __builtin_ia32_pmovmskb128(left == right);
}

/* An aligned vector lies in one page, so it may be read whenever any of its bytes may. */
static inline const vector *vector_holding(const void *byte)
{
    return (const vector *)((uintptr_t)byte & -VECTOR_BYTES);
}
