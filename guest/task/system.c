/* What a program asks about the machine, and its odd settings. */
#include "arch/cpu.h"
#include "memory/space.h"
#include "task/task.h"

#include <asm/prctl.h>
#include <linux/membarrier.h>
#include <linux/prctl.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

SYSCALL(uname, struct utsname *user_names)
{
    static const struct utsname names = {"Linux", "mayfly", "6.1.0-mayfly", "#1 Mayfly", "x86_64", "(none)"};
    return user_copy(user_names, &names, sizeof names);
}

SYSCALL(sethostname, void)
{
    return -EPERM;
}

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
SYSCALL(membarrier, int command)
{
    const int commands =
        MEMBARRIER_CMD_GLOBAL | MEMBARRIER_CMD_PRIVATE_EXPEDITED | MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED;
    return command == MEMBARRIER_CMD_QUERY ? commands : command & ~commands ? -EINVAL : 0;
}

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

SYSCALL(prctl, int operation, uintptr_t argument)
{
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
        current->process->parent_death_signal = argument;
        return 0;
    case PR_GET_PDEATHSIG:
        return user_copy((void *)argument, &current->process->parent_death_signal, sizeof(int));
    case PR_GET_DUMPABLE:
    case PR_GET_NO_NEW_PRIVS: /* set-user-ID bits are never honoured */
        return 1;
    case PR_SET_DUMPABLE:
    case PR_SET_NO_NEW_PRIVS:
        return 0;
    default:
        return -EINVAL;
    }
}
