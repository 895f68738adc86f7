/* What a program asks about the machine, and its odd settings. */
#include "arch/cpu.h"
#include "memory/space.h"
#include "task/task.h"

#include <asm/prctl.h>
#include <linux/membarrier.h>
#include <linux/prctl.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#define TIMER_SLACK_DEFAULT_NS 50000

SYSCALL(uname, struct utsname *user_names)
{
    static const struct utsname names = {"Linux", "mayfly", "6.1.0-mayfly", "#1 Mayfly", "x86_64", "(none)"};
    return user_copy(user_names, &names, sizeof names);
}

SYSCALL_PARTIAL("The persona is remembered and inherited, but has no effect. Addresses are never random.",
                personality);

SYSCALL(personality, uint32_t persona)
{
    uint32_t old = current->process->personality;
    if (persona != UINT32_MAX)
        current->process->personality = persona;
    return old;
}

SYSCALL_PARTIAL("The load averages are 0.", sysinfo);

SYSCALL(sysinfo, struct sysinfo *user_summary)
{
    struct sysinfo summary = {
        .uptime = clock_monotonic_ns() / NS_PER_SECOND,
        .totalram = page_total_bytes(),
        .freeram = page_free_bytes(),
        .mem_unit = 1,
    };
    list_for_each (process, &process_list, struct process, link)
        summary.procs += process->task_count;
    return user_copy(user_summary, &summary, sizeof summary);
}

/* With one CPU, every other thread has already passed a barrier. */
SYSCALL(membarrier, int command, unsigned flags)
{
    const int commands = 2 * MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_RSEQ - 1;
    if (command & ~commands || command & (command - 1) ||
        flags > (command == MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ))
        return -EINVAL;
    return command == MEMBARRIER_CMD_QUERY ? commands : 0;
}

SYSCALL_PARTIAL("It only reads and sets FS and GS.", arch_prctl);

SYSCALL(arch_prctl, int operation, uint64_t argument)
{
    switch (operation) {
    case ARCH_SET_FS:
    case ARCH_SET_GS:
        if (argument >= USER_END)
            return -EPERM;
        (operation == ARCH_SET_FS ? cpu_set_fs_base : cpu_set_gs_base)(argument);
        return 0;
    case ARCH_GET_FS:
        return user_copy((void *)argument, &(uint64_t){cpu_fs_base()}, sizeof argument);
    case ARCH_GET_GS:
        return user_copy((void *)argument, &(uint64_t){cpu_gs_base()}, sizeof argument);
    default:
        return -EINVAL;
    }
}

SYSCALL_PARTIAL(
    "It has the operations for names, the parent's death, dumpability, subreapers, capabilities and "
    "`no_new_privs`. Timer slack and `PR_SET_THP_DISABLE` are only remembered. The signal for a parent's "
    "death comes when the whole parent has ended.",
    prctl);

SYSCALL(prctl, int operation, uintptr_t argument, uintptr_t second)
{
    struct process *process = current->process;
    char name[sizeof current->name] = {0};
    switch (operation) {
    case PR_SET_NAME:
        if (user_copy_string(name, (const char *)argument, sizeof name - 1) == -EFAULT)
            return -EFAULT;
        format(current->name, sizeof current->name, "%s", name);
        return 0;
    case PR_GET_NAME:
        return user_copy((void *)argument, current->name, sizeof current->name);
    case PR_SET_PDEATHSIG:
        if (argument > SIGNAL_COUNT)
            return -EINVAL;
        process->parent_death_signal = argument;
        return 0;
    case PR_GET_PDEATHSIG:
        return user_copy((void *)argument, &process->parent_death_signal, sizeof(int));
    case PR_GET_DUMPABLE:
        return !process->is_private;
    case PR_SET_DUMPABLE:
        if (argument > 1)
            return -EINVAL;
        process->is_private = !argument;
        return 0;
    case PR_GET_CHILD_SUBREAPER:
        return user_copy((void *)argument, &(int){process->adopts_orphans}, sizeof(int));
    case PR_SET_CHILD_SUBREAPER:
        process->adopts_orphans = argument;
        return 0;
    case PR_GET_TID_ADDRESS:
        return user_copy((void *)argument, &current->clear_id_address, sizeof argument);
    case PR_GET_TIMERSLACK:
        return current->preferences.timer_slack_ns ? current->preferences.timer_slack_ns
                                                   : TIMER_SLACK_DEFAULT_NS;
    case PR_SET_TIMERSLACK:
        current->preferences.timer_slack_ns = MIN(argument, UINT32_MAX);
        return 0;
    case PR_GET_THP_DISABLE:
        return process->refuses_huge_pages;
    case PR_SET_THP_DISABLE:
        process->refuses_huge_pages = argument;
        return 0;
    default:
        return capability_control(operation, argument, second);
    }
}
