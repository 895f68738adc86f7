/* The system-call table, gathered from the SYSCALL definitions all over the kernel. */
#include "arch/cpu.h"
#include "arch/shortcut.h"
#include "host/agent.h"
#include "task/scheduler.h"

#define SYSCALL_COUNT 512

typedef long syscall_function(long, long, long, long, long, long);

extern const struct syscall_entry syscall_entries[], syscall_entries_end[];

static syscall_function *table[SYSCALL_COUNT];

static const char *const names[SYSCALL_COUNT] = {
#include "syscall_names.h"
};

void syscall_start(void)
{
    for (const struct syscall_entry *entry = syscall_entries; entry < syscall_entries_end; entry++)
        table[entry->number] = (syscall_function *)entry->function;
}

static long unimplemented(uint64_t number)
{
    const char *name = number < SYSCALL_COUNT && names[number] ? names[number] : "unknown";
    debug_log("unimplemented system call %s (%lu) in %s", name, number, current->name);
    return -ENOSYS;
}

bool syscall_dispatch(struct frame *frame)
{
    uint64_t number = frame->rax;
    if (syscall_was_instruction) {
        syscall_was_instruction = false;
        shortcut_count(frame);
    }

    if (number < SYSCALL_COUNT && table[number])
        frame->rax = table[number](frame->rdi, frame->rsi, frame->rdx, frame->r10, frame->r8, frame->r9);
    else if (number == PROTOCOL_SYSCALL)
        frame->rax = agent_message_call(frame->rdi, (void *)frame->rsi, frame->rdx);
    else
        frame->rax = unimplemented(number);

    /* After sigreturn, rax is the interrupted code's, not a result. */
    bool resumed = number == SYS_rt_sigreturn;
    bool redirected = task_leave_kernel(frame, resumed ? NO_SYSCALL : (long)number);
    return resumed || redirected || frame->rip != frame->rcx;
}
