/* Linked only into the kernel of `make kernel-order`. It logs each function that ran between restore and
 * exit. */
#include "abi/machine.h"
#include "host/agent.h"

#define FUNCTION_ALIGNMENT 16
#define CODE_BYTES_MAX (1024 * 1024)

__attribute__((visibility("hidden"))) bool has_run[CODE_BYTES_MAX / FUNCTION_ALIGNMENT];

/* Each function starts with a call of this, which may change no register. */
__asm__(".text; .globl __fentry__; __fentry__: pushfq; push %rax; push %rdx;"
        "mov 24(%rsp), %rax; lea kernel_code_start(%rip), %rdx; sub %rdx, %rax; shr $4, %rax;"
        "lea has_run(%rip), %rdx; movb $1, (%rdx, %rax); pop %rdx; pop %rax; popfq; ret");

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap sets these names
void __real_clock_park(void), __wrap_clock_park(void);
void __real_agent_process_exiting(struct process *process),
    __wrap_agent_process_exiting(struct process *process);

void __wrap_clock_park(void)
{
    __real_clock_park();
    memset(has_run, 0, sizeof has_run);
}

void __wrap_agent_process_exiting(struct process *process)
{
    static bool until_now[sizeof has_run];
    memcpy(until_now, has_run, sizeof has_run);
    for (size_t i = 0; i < sizeof has_run; i++)
        if (until_now[i])
            debug_log("ran %lx", MACHINE_DIRECT_MAP + MACHINE_KERNEL + i * FUNCTION_ALIGNMENT);
    __real_agent_process_exiting(process);
}
// NOLINTEND(bugprone-reserved-identifier)
