/* The ids of a process, of its process group and of its session. Process 1 is the agent. */
#include "task/process.h"

SYSCALL(getpid, void)
{
    return current->process->id;
}

SYSCALL(gettid, void)
{
    return current->id;
}

SYSCALL(getppid, void)
{
    return current->process->parent ? current->process->parent->id : 1;
}

SYSCALL(getpgid, int id)
{
    const struct process *process = id ? process_find(id) : current->process;
    return process ? process->group_id : id == 1 ? 1 : -ESRCH;
}

SYSCALL(getpgrp, void)
{
    return current->process->group_id;
}

SYSCALL(getsid, int id)
{
    const struct process *process = id ? process_find(id) : current->process;
    return process ? process->session_id : id == 1 ? 1 : -ESRCH;
}

static const struct process *find_group_member(int group_id)
{
    list_for_each (process, &process_list, struct process, link)
        if (process->group_id == group_id)
            return process;
    return NULL;
}

SYSCALL(setpgid, int id, int group_id)
{
    struct process *caller = current->process, *process = id ? process_find(id) : caller;
    if (group_id < 0)
        return -EINVAL;
    if (!process || (process != caller && process->parent != caller))
        return -ESRCH;
    if (process->session_id != caller->session_id)
        return -EPERM;
    if (process != caller && process->has_executed)
        return -EACCES;
    group_id = group_id ? group_id : process->id;

    /*
     * A process that the host started leads its session, so Linux would not let it make its own group. But
     * programs expect to have been started by a shell, and then they may, so the call succeeds.
     */
    if (process->session_id == process->id && !process->parent && group_id == process->id)
        return 0;
    const struct process *member = group_id == process->id ? process : find_group_member(group_id);
    if (process->session_id == process->id || !member || member->session_id != caller->session_id)
        return -EPERM;
    process->group_id = group_id;
    return 0;
}

SYSCALL(setsid, void)
{
    struct process *process = current->process;
    if (find_group_member(process->id))
        return -EPERM;
    return process->session_id = process->group_id = process->id;
}

bool process_group_is_orphaned(int group_id)
{
    list_for_each (member, &process_list, struct process, link) {
        const struct process *parent = member->parent;
        if (member->group_id != group_id || member->zombie)
            continue;
        if (parent ? parent->group_id != group_id && parent->session_id == member->session_id
                   : member->is_from_host)
            return false;
    }
    return true;
}

void process_group_check_stranded(int group_id)
{
    list_for_each (member, &process_list, struct process, link) {
        if (member->group_id != group_id || !member->stopped)
            continue;
        if (process_group_is_orphaned(group_id)) {
            signal_group(group_id, SIGHUP);
            signal_group(group_id, SIGCONT);
        }
        return;
    }
}
