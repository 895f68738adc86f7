/* The processor and the host's calls. entry.S includes this too. */
#ifndef GUEST_ARCH_CPU_H
#define GUEST_ARCH_CPU_H

#include "abi/machine.h"

#define USER_FLAGS 0x3202 /* interrupts on, IOPL 3 */

#define TRAP_DIVIDE 0
#define TRAP_DEBUG 1
#define TRAP_BREAKPOINT 3
#define TRAP_OVERFLOW 4
#define TRAP_INVALID_OPCODE 6
#define TRAP_PAGE_FAULT 14
#define TRAP_X87 16
#define TRAP_ALIGNMENT 17
#define TRAP_SIMD 19
#define TRAP_STUB_SIZE 32

#ifndef __ASSEMBLER__
#include "arch/frame.h"

static volatile struct machine_page *const machine = (void *)(MACHINE_DIRECT_MAP + MACHINE_SHARED_PAGE);

static inline void machine_call(uint16_t call, uint32_t argument)
{
    __asm__ volatile("outl %0, %1" : : "a"(argument), "Nd"(call) : "memory");
}

static inline uint64_t cpu_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

static inline uint64_t cpu_fs_base(void)
{
    uint64_t base;
    __asm__ volatile("rdfsbase %0" : "=r"(base));
    return base;
}

static inline void cpu_set_fs_base(uint64_t base)
{
    __asm__ volatile("wrfsbase %0" : : "r"(base));
}

static inline uint64_t cpu_gs_base(void)
{
    uint64_t base;
    __asm__ volatile("rdgsbase %0" : "=r"(base));
    return base;
}

static inline void cpu_set_gs_base(uint64_t base)
{
    __asm__ volatile("wrgsbase %0" : : "r"(base));
}

void cpu_start(void);
void context_start(void);
void syscall_start(void);

/* Like panic, but the backtrace starts at the kernel code that the trap interrupted. */
_Noreturn void panic_in_trap(const struct frame *frame, const char *pattern, ...)
    __attribute__((format(printf, 2, 3)));

/* In entry.S. */
extern char syscall_entry[];
extern const char vdso[]; /* in vdso.S */
extern uintptr_t kernel_stack_top;
extern bool syscall_was_instruction; /* set on that way in, and not when code jumps to syscall_entry */
void cpu_load_root(uint64_t root);   /* loads CR3, which also drops every cached translation */

/* Called by entry.S. */
_Noreturn void kernel_main(void);
bool syscall_dispatch(struct frame *frame); /* true if rcx, r11 and the flags must be restored too */
void trap_handle(struct frame *frame, uint64_t vector, uint64_t error, uintptr_t address);
#endif

#endif
