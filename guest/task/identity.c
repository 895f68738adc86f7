/* Who a process is: its ids, its users and groups, its process group and session. */
#include "task/process.h"

#define UNCHANGED UINT32_MAX

bool process_is_root(const struct process *process)
{
    return process->user.effective == 0;
}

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
    return process ? process->group_id : -ESRCH;
}

SYSCALL(getpgrp, void)
{
    return current->process->group_id;
}

SYSCALL(getsid, int id)
{
    const struct process *process = id ? process_find(id) : current->process;
    return process ? process->session_id : -ESRCH;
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

static bool may_become(const struct credentials *credentials, uint32_t id)
{
    return id == UNCHANGED || id == credentials->real || id == credentials->effective ||
           id == credentials->saved || process_is_root(current->process);
}

static int set_all(struct credentials *credentials, uint32_t real, uint32_t effective, uint32_t saved)
{
    if (!may_become(credentials, real) || !may_become(credentials, effective) ||
        !may_become(credentials, saved))
        return -EPERM;
    credentials->real = real == UNCHANGED ? credentials->real : real;
    credentials->effective = effective == UNCHANGED ? credentials->effective : effective;
    credentials->saved = saved == UNCHANGED ? credentials->saved : saved;
    return 0;
}

static int set_pair(struct credentials *credentials, uint32_t real, uint32_t effective)
{
    bool saves = real != UNCHANGED || (effective != UNCHANGED && effective != credentials->real);
    uint32_t saved = effective == UNCHANGED ? credentials->effective : effective;
    return set_all(credentials, real, effective, saves ? saved : UNCHANGED);
}

static int set_one(struct credentials *credentials, uint32_t id)
{
    uint32_t others = process_is_root(current->process) ? id : UNCHANGED;
    return id == UNCHANGED ? -EINVAL : set_all(credentials, others, id, others);
}

static int get_all(const struct credentials *credentials, uint32_t *real, uint32_t *effective,
                   uint32_t *saved)
{
    return user_copy(real, &credentials->real, sizeof *real) |
           user_copy(effective, &credentials->effective, sizeof *effective) |
           user_copy(saved, &credentials->saved, sizeof *saved);
}

SYSCALL(getuid, void)
{
    return current->process->user.real;
}

SYSCALL(geteuid, void)
{
    return current->process->user.effective;
}

SYSCALL(getgid, void)
{
    return current->process->group.real;
}

SYSCALL(getegid, void)
{
    return current->process->group.effective;
}

SYSCALL(getresuid, uint32_t *real, uint32_t *effective, uint32_t *saved)
{
    return get_all(&current->process->user, real, effective, saved);
}

SYSCALL(getresgid, uint32_t *real, uint32_t *effective, uint32_t *saved)
{
    return get_all(&current->process->group, real, effective, saved);
}

SYSCALL(setuid, uint32_t id)
{
    return set_one(&current->process->user, id);
}

SYSCALL(setgid, uint32_t id)
{
    return set_one(&current->process->group, id);
}

SYSCALL(setreuid, uint32_t real, uint32_t effective)
{
    return set_pair(&current->process->user, real, effective);
}

SYSCALL(setregid, uint32_t real, uint32_t effective)
{
    return set_pair(&current->process->group, real, effective);
}

SYSCALL(setresuid, uint32_t real, uint32_t effective, uint32_t saved)
{
    return set_all(&current->process->user, real, effective, saved);
}

SYSCALL(setresgid, uint32_t real, uint32_t effective, uint32_t saved)
{
    return set_all(&current->process->group, real, effective, saved);
}

SYSCALL(getgroups, int capacity, uint32_t *groups)
{
    const struct process *process = current->process;
    if (capacity && capacity < (int)process->group_count)
        return -EINVAL;
    if (capacity && user_copy(groups, process->groups, process->group_count * sizeof *groups))
        return -EFAULT;
    return process->group_count;
}

SYSCALL(setgroups, unsigned count, const uint32_t *groups)
{
    struct process *process = current->process;
    if (!process_is_root(process))
        return -EPERM;
    if (count > PROCESS_GROUPS_MAX)
        return -EINVAL;
    if (user_copy(process->groups, groups, count * sizeof *groups))
        return -EFAULT;
    process->group_count = count;
    return 0;
}
