/* The layout in which KVM hands over the x87 and vector registers: that of the XSAVE instruction. */
#ifndef MONITOR_XSAVE_H
#define MONITOR_XSAVE_H

#include <stdbool.h>
#include <stdint.h>

struct xsave {
    struct {
        uint16_t control, status, tags, opcode;
        uint32_t instruction_address[2], operand_address[2];
    } x87;
    uint32_t mxcsr, mxcsr_mask; /* the rounding mode and exception flags of SSE and AVX */
    uint8_t x87_registers[8][16];
    uint8_t xmm_registers[16][16];
    uint8_t unused[96];

    /* XSTATE_BV. A clear bit means that a part has its initial values, whatever its bytes here say. */
    uint64_t parts_in_use;
    uint8_t rest[3576];
};

_Static_assert(sizeof(struct xsave) == 4096, "this is struct kvm_xsave, and is stored in snapshots");

/* Rewrites the state to mean the same, in a form of which KVM_SET_XSAVE loads every vector register. */
void xsave_make_explicit(struct xsave *state);

/* If PKRU was not marked, KVM gave zeros for it, which are its initial value. */
void xsave_mark_pkru(struct xsave *state, bool in_use);

/* Whether the MXCSR in a state that KVM_GET_XSAVE has just given is sure to be the guest's. */
bool xsave_has_true_mxcsr(const struct xsave *state);

#endif
