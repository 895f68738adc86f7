/* Saved registers, and switching between tasks. */
#ifndef GUEST_ARCH_FRAME_H
#define GUEST_ARCH_FRAME_H

#include "lib/kernel.h"

#define KERNEL_STACK_PAGES 9 /* the lowest page or so holds the vector registers */

/* What entry.S pushes on the kernel stack. It ends with what iretq pops. */
struct frame {
    uint64_t r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx;
    uint64_t rip, cs, rflags, rsp, ss;
};

/* A task that is not running. */
struct context {
    void *stack; /* the lowest address */
    uintptr_t stack_pointer;
    uint64_t fs_base, gs_base;
    bool has_vector_state; /* false for the kernel's own tasks */
};

/*
 * Makes a context that starts in `entry`. If that function returns, the task enters user code with the
 * registers in its frame. Returns 0 or -ENOMEM.
 */
int context_create(struct context *context, void (*entry)(void));
void context_destroy(struct context *context);
void context_switch(struct context *from, struct context *to);

/* The user's registers. */
struct frame *context_frame(const struct context *context);

/* Gives a new context the running user's vector registers and segment bases. */
void context_inherit(struct context *context);

/* Gives the running context the registers of a new program. */
void context_start_program(struct context *context, uintptr_t entry, uintptr_t stack_pointer);

/* The running user's vector registers, in XSAVE's format, for signal handlers. 0 or -EFAULT. */
size_t vector_state_size(void);
int vector_state_to_user(struct context *context, void *user_area);
int vector_state_from_user(struct context *context, const void *user_area);
void vector_state_reset(void);

#endif
