/* A terminal's ioctl requests, and the session that it controls. */
#include "ipc/terminal.h"
#include "task/task.h"

#define FIRST_SPEED 38400

bool terminal_controls_caller(const struct terminal *terminal)
{
    return terminal->leader && terminal->leader->session_id == current->process->session_id;
}

void terminal_signal_foreground(const struct terminal *terminal, int signal)
{
    if (terminal->foreground_group)
        signal_group(terminal->foreground_group, signal);
}

static void leave_session(struct terminal *terminal)
{
    list_remove(&terminal->on_leader_change.link);
    terminal->leader = NULL;
    terminal->foreground_group = 0;
}

static void end_session(struct terminal *terminal)
{
    int group = terminal->foreground_group;
    leave_session(terminal);
    signal_group(group, SIGHUP);
}

static void leader_changed(struct waiter *waiter)
{
    struct terminal *terminal = CONTAINER_OF(waiter, struct terminal, on_leader_change);
    if (terminal->leader->zombie || terminal->leader->exiting)
        end_session(terminal);
}

void terminal_hang_up(struct terminal *terminal)
{
    struct process *leader = terminal->leader;
    if (!leader)
        return;
    end_session(terminal);
    signal_process(leader, SIGHUP);
    signal_process(leader, SIGCONT);
}

int terminal_acquire(struct terminal *terminal)
{
    struct process *process = current->process;
    if (terminal->leader == process)
        return 0;
    if (process->id != process->session_id || terminal->leader || terminal_of_caller())
        return -EPERM;
    terminal->leader = process;
    terminal->foreground_group = process->group_id;
    terminal->on_leader_change.notify = leader_changed;
    wait_add(&process->changed, &terminal->on_leader_change);
    return 0;
}

static int set_foreground(struct terminal *terminal, const int *user_group)
{
    int group;
    if (user_copy(&group, user_group, sizeof group))
        return -EFAULT;
    if (group < 0)
        return -EINVAL;
    if (!terminal_controls_caller(terminal))
        return -ENOTTY;
    list_for_each (process, &process_list, struct process, link) {
        if (process->group_id != group && process->id != group)
            continue;
        if (process->session_id != current->process->session_id)
            return -EPERM;
        terminal->foreground_group = group;
        return 0;
    }
    return -ESRCH;
}

static void discard_input(struct terminal *terminal)
{
    buffer_clear(&terminal->typed);
    line_discard_input(terminal);
}

static int set_settings(struct terminal *terminal, const struct termios *user_settings, bool discard)
{
    struct termios settings;
    if (user_copy(&settings, user_settings, sizeof settings))
        return -EFAULT;
    if (discard)
        discard_input(terminal);
    settings.c_cflag = (settings.c_cflag & ~(CSIZE | PARENB)) | CS8 | CREAD;
    line_configure(terminal, &settings);
    line_process_typed(terminal);
    terminal_wake(terminal);
    return 0;
}

/* The longer struct begins as the shorter one does. A speed means nothing here, so it is always the first
 * one. */
static int get_settings_and_speeds(const struct terminal *terminal, struct termios2 *user_settings)
{
    struct termios2 settings = {.c_ispeed = FIRST_SPEED, .c_ospeed = FIRST_SPEED};
    memcpy(&settings, &terminal->settings, sizeof terminal->settings);
    return user_copy(user_settings, &settings, sizeof settings);
}

static int set_window(struct terminal *terminal, const struct winsize *user_window)
{
    struct winsize window;
    if (user_copy(&window, user_window, sizeof window))
        return -EFAULT;
    if (memcmp(&window, &terminal->window, sizeof window) != 0)
        terminal_signal_foreground(terminal, SIGWINCH);
    terminal->window = window;
    return 0;
}

/* What one side writes reaches the other at once, so only a side's input is ever there to discard. */
static int flush(struct terminal *terminal, bool master, uintptr_t queue)
{
    if (queue > TCIOFLUSH)
        return -EINVAL;
    if (queue == TCOFLUSH)
        return 0;
    if (master)
        buffer_clear(&terminal->display);
    else
        discard_input(terminal);
    terminal_wake(terminal);
    return 0;
}

static int set_flow(struct terminal *terminal, uintptr_t action)
{
    if (action > TCION)
        return -EINVAL;
    if (action == TCOOFF || action == TCOON)
        terminal->display_stopped = action == TCOOFF;
    else
        line_write(terminal, &terminal->settings.c_cc[action == TCIOFF ? VSTOP : VSTART], 1);
    terminal_wake(terminal);
    return 0;
}

static int set_lock(struct terminal *terminal, const int *user_locked)
{
    int locked;
    if (user_copy(&locked, user_locked, sizeof locked))
        return -EFAULT;
    terminal->locked = locked;
    return 0;
}

static int answer(void *argument, int value)
{
    return user_copy(argument, &value, sizeof value);
}

int terminal_check_foreground(const struct terminal *terminal, int signal)
{
    const struct process *process = current->process;
    if (!terminal_controls_caller(terminal) || terminal->foreground_group == process->group_id)
        return 0;
    if (process->actions[signal - 1].handler == (uintptr_t)SIG_IGN ||
        current->signal_mask & SIGNAL_BIT(signal))
        return signal == SIGTTIN ? -EIO : 0;
    if (process_group_is_orphaned(process->group_id))
        return -EIO;
    signal_group(process->group_id, signal);
    return -EINTERRUPTED;
}

static bool needs_foreground(unsigned request)
{
    return (request >= TCSETS && request <= TCSETSF) || (request >= TCSETS2 && request <= TCSETSF2) ||
           request == TCFLSH || request == TCXONC || request == TCSBRK || request == TIOCSPGRP;
}

long terminal_control(struct file *file, unsigned request, void *argument)
{
    struct terminal *terminal = file->object;
    bool master = terminal_is_master(file);
    bool may_ask = master || terminal_controls_caller(terminal);
    if (!terminal->has_master)
        return -EIO;
    int error = !master && needs_foreground(request) ? terminal_check_foreground(terminal, SIGTTOU) : 0;
    if (error)
        return error == -EIO && request == TIOCSPGRP ? -ENOTTY : error;

    switch (request) {
    case TCGETS:
        return user_copy(argument, &terminal->settings, sizeof terminal->settings);
    case TCSETS:
    case TCSETSW:
    case TCSETSF:
        return set_settings(terminal, argument, request == TCSETSF);
    case TCGETS2:
        return get_settings_and_speeds(terminal, argument);
    case TCSETS2:
    case TCSETSW2:
    case TCSETSF2:
        return set_settings(terminal, argument, request == TCSETSF2);
    case TIOCGWINSZ:
        return user_copy(argument, &terminal->window, sizeof terminal->window);
    case TIOCSWINSZ:
        return set_window(terminal, argument);
    case TCFLSH:
        return flush(terminal, master, (uintptr_t)argument);
    case TCXONC:
        return set_flow(terminal, (uintptr_t)argument);
    case TCSBRK:
    case TCSBRKP:
    case TIOCEXCL:
    case TIOCNXCL:
        return 0;
    case FIONREAD:
        return answer(argument, master ? terminal->display.size : terminal->ready - terminal->start);
    case TIOCOUTQ:
        return answer(argument, 0);
    case TIOCGPTN:
        return master ? answer(argument, terminal->index) : -ENOTTY;
    case TIOCSPTLCK:
        return master ? set_lock(terminal, argument) : -ENOTTY;
    case TIOCSCTTY:
        return terminal_acquire(terminal);
    case TIOCNOTTY:
        if (!terminal_controls_caller(terminal))
            return -ENOTTY;
        if (terminal->leader == current->process)
            end_session(terminal);
        return 0;
    case TIOCGPGRP:
        return may_ask ? answer(argument, terminal->foreground_group) : -ENOTTY;
    case TIOCSPGRP:
        return set_foreground(terminal, argument);
    case TIOCGSID:
        return may_ask && terminal->leader ? answer(argument, terminal->leader->session_id) : -ENOTTY;
    default:
        return -ENOTTY;
    }
}
