/*
 * Switching tasks. The kernel uses neither the vector registers nor FS and GS, so they keep the values of the
 * last user task until another user task runs.
 */
#include "arch/cpu.h"
#include "memory/page.h"

#include <cpuid.h>

#define XSAVE_HEADER 512
#define XSAVE_HEADER_END 576
#define XSAVE_MXCSR 24
#define XSAVE_LEAF 0xd

void stack_switch(uintptr_t *save, uintptr_t load);
extern char stack_first_return[];

/* What stack_switch pops. */
struct switch_frame {
    uint64_t r15, r14, r13, r12, rbx, rbp, rip;
};

static struct context *register_owner;
static uint32_t vector_mask;
static size_t vector_size = XSAVE_HEADER_END;

/* An empty header puts every register in its first state; MXCSR alone is always read. */
static const uint32_t initial_vector_state[PAGE_SIZE / 4] __attribute__((aligned(64))) = {
    [XSAVE_MXCSR / 4] = 0x1f80,
};

void context_start(void)
{
    uint32_t enabled, high;
    __asm__("xgetbv" : "=a"(enabled), "=d"(high) : "c"(0));
    vector_mask = enabled & MACHINE_XSAVE_MASK;
    for (unsigned part = 2; vector_mask >> part; part++) {
        unsigned size, offset, unused_c, unused_d;
        __cpuid_count(XSAVE_LEAF, part, size, offset, unused_c, unused_d);
        if (vector_mask >> part & 1)
            vector_size = MAX(vector_size, (size_t)offset + size);
    }
    if (vector_size > PAGE_SIZE)
        panic("the vector registers need %zu bytes", vector_size);
}

static void vector_save(void *area)
{
    __asm__ volatile("xsave64 (%0)" : : "r"(area), "a"(vector_mask), "d"(0) : "memory");
}

static void vector_load(const void *area)
{
    __asm__ volatile("xrstor64 (%0)" : : "r"(area), "a"(vector_mask), "d"(0) : "memory");
}

size_t vector_state_size(void)
{
    return vector_size;
}

void vector_state_reset(void)
{
    vector_load(initial_vector_state);
}

int vector_state_to_user(struct context *context, void *user_area)
{
    vector_save(context->stack);
    return user_copy(user_area, context->stack, vector_size);
}

int vector_state_from_user(struct context *context, const void *user_area)
{
    char *area = context->stack;
    if (user_copy(area, user_area, vector_size))
        return -EFAULT;

    /* Loading a reserved bit would trap. */
    *(uint32_t *)(area + XSAVE_MXCSR) &= UINT16_MAX;
    *(uint64_t *)(area + XSAVE_HEADER) &= vector_mask;
    memset(area + XSAVE_HEADER + sizeof(uint64_t), 0, XSAVE_HEADER_END - XSAVE_HEADER - sizeof(uint64_t));
    vector_load(area);
    return 0;
}

struct frame *context_frame(const struct context *context)
{
    return (struct frame *)((char *)context->stack + KERNEL_STACK_PAGES * PAGE_SIZE) - 1;
}

int context_create(struct context *context, void (*entry)(void))
{
    char *stack = heap_allocate(KERNEL_STACK_PAGES * PAGE_SIZE);
    if (!stack)
        return -ENOMEM;
    memcpy(stack, initial_vector_state, XSAVE_HEADER_END);
    *context = (struct context){.stack = stack, .has_vector_state = true};

    struct switch_frame *first = (struct switch_frame *)context_frame(context) - 1;
    first->rbx = (uintptr_t)entry;
    first->rip = (uintptr_t)stack_first_return;
    context->stack_pointer = (uintptr_t)first;
    return 0;
}

void context_destroy(struct context *context)
{
    if (register_owner == context)
        register_owner = NULL;
    heap_free(context->stack);
}

void context_inherit(struct context *context)
{
    vector_save(context->stack);
    context->fs_base = cpu_fs_base();
    context->gs_base = cpu_gs_base();
}

void context_start_program(struct context *context, uintptr_t entry, uintptr_t stack_pointer)
{
    *context_frame(context) = (struct frame){
        .rip = entry,
        .cs = MACHINE_RING3_CODE,
        .rflags = USER_FLAGS,
        .rsp = stack_pointer,
        .ss = MACHINE_RING3_DATA,
    };
    cpu_set_fs_base(0);
    cpu_set_gs_base(0);
    vector_state_reset();
}

void context_switch(struct context *from, struct context *to)
{
    if (to->has_vector_state && to != register_owner) {
        if (register_owner)
            context_inherit(register_owner);
        vector_load(to->stack);
        cpu_set_fs_base(to->fs_base);
        cpu_set_gs_base(to->gs_base);
        kernel_stack_top = (uintptr_t)(context_frame(to) + 1);
        register_owner = to;
    }
    stack_switch(&from->stack_pointer, to->stack_pointer);
}
