/*
 * KVM_SET_XSAVE copies into the vCPU only the parts that are marked as in use, and relies on the processor to
 * give the others their initial values. Two registers escape that:
 *
 * - MXCSR. Where Linux keeps the uncompacted format (on processors without XSAVEC, such as Haswell), the
 * processor loads MXCSR from the vCPU's buffer whatever the marks say. If no part that holds it was copied,
 * the buffer still has the last job's value. So the x87 and SSE parts are always spelt out and marked as in
 * use.
 * - PKRU, the rights of protection keys, which KVM keeps unless it is marked. cpu.c hides the feature,
 * but some versions of PVM let a guest use it all the same. A snapshot may come from a host that did not
 * mark it, so it is marked at every load wherever KVM accepts that.
 *
 * KVM_GET_XSAVE can give a wrong MXCSR when the SSE part is not marked, as happens while a program has not
 * touched an XMM register since it or its signal handler began:
 *
 * - In the uncompacted format, a changed MXCSR does not mark that part. Unless the AVX part is marked, Linux
 * then gives the initial value.
 * - In the compacted format, the processor does not store an initial MXCSR. If the AVX part is marked, Linux
 * then gives whatever was stored last.
 */
#include "xsave.h"

#include <string.h>

enum part {
    PART_X87 = 1,
    PART_SSE = 2,
    PART_AVX = 4,
    PART_PKRU = 1 << 9,
};

#define INITIAL_X87_CONTROL 0x37f
#define INITIAL_MXCSR 0x1f80

void xsave_make_explicit(struct xsave *state)
{
    if (!(state->parts_in_use & PART_X87)) {
        state->x87 = (typeof(state->x87)){.control = INITIAL_X87_CONTROL};
        memset(state->x87_registers, 0, sizeof(state->x87_registers));
    }
    if (!(state->parts_in_use & PART_SSE))
        memset(state->xmm_registers, 0, sizeof(state->xmm_registers));
    if (!(state->parts_in_use & (PART_SSE | PART_AVX)))
        state->mxcsr = INITIAL_MXCSR;
    state->parts_in_use |= PART_X87 | PART_SSE;
}

void xsave_mark_pkru(struct xsave *state, bool in_use)
{
    state->parts_in_use =
        in_use ? state->parts_in_use | PART_PKRU : state->parts_in_use & ~(uint64_t)PART_PKRU;
}

bool xsave_has_true_mxcsr(const struct xsave *state)
{
    return state->parts_in_use & PART_SSE;
}
