/* Pseudo-terminals as files: opening, reading, writing and closing either side. */
#include "ipc/terminal.h"
#include "ipc/poll.h"
#include "task/task.h"

#include <fcntl.h>

#define NS_PER_TENTH (NS_PER_SECOND / 10)

static struct terminal *terminals[TERMINAL_COUNT_MAX];

void terminal_wake(struct terminal *terminal)
{
    wait_wake(&terminal->for_master);
    wait_wake(&terminal->for_slaves);
}

static int await_change(struct file *file, uint64_t deadline_ns)
{
    return file->flags & O_NONBLOCK ? -EAGAIN : wait_on(file->changed, deadline_ns);
}

static void destroy_if_unused(struct terminal *terminal)
{
    if (terminal->has_master || terminal->slaves)
        return;
    terminals[terminal->index] = NULL;
    buffer_clear(&terminal->typed);
    buffer_clear(&terminal->display);
    heap_free(terminal);
}

static long master_read(struct file *file, void *buffer, size_t size, int64_t *offset)
{
    (void)offset;
    struct terminal *terminal = file->object;
    while (size && !terminal->display.size) {
        int error = terminal->slaves_gone ? -EIO : await_change(file, NO_DEADLINE);
        if (error)
            return error;
    }
    long count = size ? buffer_take(&terminal->display, buffer, size) : 0;
    wait_wake(&terminal->for_slaves);
    return count;
}

static long master_write(struct file *file, const void *buffer, size_t size, int64_t *offset)
{
    (void)offset;
    struct terminal *terminal = file->object;
    size_t done = 0;
    long result = 0;
    while (done < size && result >= 0) {
        size_t room = TERMINAL_BUFFER_SIZE - terminal->typed.size;
        if (!room) {
            result = terminal->slaves_gone ? -EIO : await_change(file, NO_DEADLINE);
            continue;
        }
        result = buffer_append(&terminal->typed, (const char *)buffer + done, MIN(size - done, room));
        done += MAX(result, 0);
        line_process_typed(terminal);
        terminal_wake(terminal);
    }
    return done ? (long)done : result;
}

static unsigned master_poll(struct file *file)
{
    const struct terminal *terminal = file->object;
    return (terminal->display.size ? POLL_READABLE : 0) | (terminal->slaves_gone ? POLLHUP : 0) |
           (terminal->typed.size < TERMINAL_BUFFER_SIZE ? POLL_WRITABLE : 0);
}

static void master_close(struct file *file)
{
    struct terminal *terminal = file->object;
    terminal->has_master = false;
    terminal_hang_up(terminal);
    wait_wake(&terminal->for_slaves);
    destroy_if_unused(terminal);
}

/* Waits for a line, or as VMIN and VTIME ask. Gives 0 when the read should take what there is. */
static int await_input(struct file *file, size_t size)
{
    const struct terminal *terminal = file->object;
    for (;;) {
        const struct termios *settings = &terminal->settings;
        bool canonical = settings->c_lflag & ICANON;
        size_t minimum = canonical ? 1 : settings->c_cc[VMIN];
        uint64_t pause_ns = canonical ? 0 : settings->c_cc[VTIME] * NS_PER_TENTH;
        size_t available = terminal->ready - terminal->start;
        if (!terminal->has_master || (available && available >= MIN(minimum, size)) ||
            (!minimum && !pause_ns))
            return 0;
        bool timed = pause_ns && (available || !minimum);
        int error = await_change(file, timed ? clock_monotonic_ns() + pause_ns : NO_DEADLINE);
        if (error)
            return error == -ETIMEDOUT || terminal->ready != terminal->start ? 0 : error;
    }
}

static long slave_read(struct file *file, void *buffer, size_t size, int64_t *offset)
{
    (void)offset;
    struct terminal *terminal = file->object;
    if (!size)
        return 0;
    long result = terminal_check_foreground(terminal, SIGTTIN);
    if (!result)
        result = await_input(file, size);
    if (result || !terminal->has_master)
        return result;
    result = line_read(terminal, buffer, size);
    if (terminal->typed.size) {
        line_process_typed(terminal);
        terminal_wake(terminal);
    }
    return result;
}

static bool display_has_room(const struct terminal *terminal)
{
    return !terminal->display_stopped && terminal->display.size < TERMINAL_BUFFER_SIZE;
}

static long slave_write(struct file *file, const void *buffer, size_t size, int64_t *offset)
{
    (void)offset;
    struct terminal *terminal = file->object;
    size_t done = 0;
    long result = terminal->settings.c_lflag & TOSTOP ? terminal_check_foreground(terminal, SIGTTOU) : 0;
    while (done < size && result >= 0) {
        if (!terminal->has_master) {
            result = -EIO;
        } else if (!display_has_room(terminal)) {
            result = await_change(file, NO_DEADLINE);
        } else {
            result = line_write(terminal, (const char *)buffer + done, size - done);
            done += MAX(result, 0);
            wait_wake(&terminal->for_master);
        }
    }
    return done ? (long)done : result;
}

static unsigned slave_poll(struct file *file)
{
    const struct terminal *terminal = file->object;
    if (!terminal->has_master)
        return POLL_READABLE | POLL_WRITABLE | POLLERR | POLLHUP;
    return (terminal->ready != terminal->start ? POLL_READABLE : 0) |
           (display_has_room(terminal) ? POLL_WRITABLE : 0);
}

static void slave_close(struct file *file)
{
    struct terminal *terminal = file->object;
    terminal->slaves_gone = !--terminal->slaves;
    wait_wake(&terminal->for_master);
    destroy_if_unused(terminal);
}

static const struct file_operations master_operations = {
    .name = "ptmx",
    .type = S_IFCHR,
    .read = master_read,
    .write = master_write,
    .control = terminal_control,
    .poll = master_poll,
    .close = master_close,
};

static const struct file_operations slave_operations = {
    .name = "pts",
    .type = S_IFCHR,
    .read = slave_read,
    .write = slave_write,
    .control = terminal_control,
    .poll = slave_poll,
    .close = slave_close,
};

bool terminal_is_master(const struct file *file)
{
    return file->operations == &master_operations;
}

bool terminal_exists(unsigned index)
{
    return index < TERMINAL_COUNT_MAX && terminals[index] && terminals[index]->has_master;
}

struct terminal *terminal_of_caller(void)
{
    for (unsigned index = 0; index < TERMINAL_COUNT_MAX; index++)
        if (terminals[index] && terminal_controls_caller(terminals[index]))
            return terminals[index];
    return NULL;
}

int terminal_open_master(int flags, struct file **file)
{
    unsigned index = 0;
    while (terminals[index])
        if (++index == TERMINAL_COUNT_MAX)
            return -ENOSPC;
    struct terminal *terminal = heap_allocate(sizeof *terminal);
    if (!terminal)
        return -ENOMEM;
    *file = file_create(&master_operations, terminal, flags & (O_ACCMODE | O_NONBLOCK));
    if (!*file) {
        heap_free(terminal);
        return -ENOMEM;
    }
    (*file)->changed = &terminal->for_master;
    terminal->index = index;
    terminal->locked = terminal->has_master = true;
    line_start(terminal);
    terminals[index] = terminal;
    return 0;
}

int terminal_open_slave(unsigned index, int flags, struct file **file)
{
    if (!terminal_exists(index))
        return -ENOENT;
    struct terminal *terminal = terminals[index];
    if (terminal->locked)
        return -EIO;
    *file = file_create(&slave_operations, terminal, flags & (O_ACCMODE | O_NONBLOCK));
    if (!*file)
        return -ENOMEM;
    (*file)->changed = &terminal->for_slaves;
    terminal->slaves++;
    terminal->slaves_gone = false;

    /* A process that the host started leads its session, but expects to be a shell's child, which would not.
     */
    if (!(flags & O_NOCTTY) && (flags & O_ACCMODE) != O_WRONLY && !current->process->is_from_host)
        terminal_acquire(terminal);
    return 0;
}

int terminal_open_controlling(int flags, struct file **file)
{
    const struct terminal *terminal = terminal_of_caller();
    return terminal ? terminal_open_slave(terminal->index, flags, file) : -ENXIO;
}
