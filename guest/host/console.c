/* The agent holds each terminal's master side, and moves bytes whenever either end is ready. */
#include "host/console.h"

#include "arch/cpu.h"
#include "fs/calls.h"
#include "fs/descriptor.h"
#include "host/agent.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#define PIECE_SIZE 2048

struct console {
    struct list link;
    struct file *master;
    struct waiter on_change;
    struct channel *keys, *display;
    char typed[PIECE_SIZE]; /* taken from `keys`, and waiting for room in the terminal */
    size_t typed_start, typed_end;
    bool in_use; /* the agent is using it, and may be blocked with a piece of the display */
    struct wait_queue released;
    bool held;
    uint64_t held_generation; /* a restore ends the hold, since the host that asked for it has gone */
};

static struct list consoles;

static void wake_agent(struct waiter *waiter)
{
    (void)waiter;
    wait_wake(&agent_queue);
}

static long control(struct console *console, unsigned request, void *argument)
{
    return console->master->operations->control(console->master, request, argument);
}

void console_resize(struct console *console, struct protocol_window window)
{
    control(console, TIOCSWINSZ, &(struct winsize){.ws_row = window.rows, .ws_col = window.columns});
}

void console_hold(struct console *console, bool held)
{
    console->held = held;
    console->held_generation = machine->generation;
}

/* The slave side is opened by its name, so that ttyname(3) finds it. */
static int open_streams(struct console *console)
{
    unsigned index = 0;
    char path[32];
    control(console, TIOCSPTLCK, &(int){0});
    control(console, TIOCGPTN, &index);
    format(path, sizeof path, "/dev/pts/%u", index);
    long result = sys_open(path, O_RDWR, 0);
    control(console, TIOCSCTTY, NULL);
    for (int copies = 0; result >= 0 && copies < 2; copies++)
        result = descriptor_install(descriptor_get(0), false);
    return MIN(result, 0);
}

int console_open(struct channel *keys, struct channel *display, struct protocol_window window,
                 struct console **opened)
{
    long descriptor = sys_open("/dev/ptmx", O_RDWR | O_NONBLOCK | O_NOCTTY, 0);
    if (descriptor < 0)
        return descriptor;
    struct console *console = *opened = heap_allocate(sizeof *console);
    if (!console)
        return -ENOMEM;
    console->master = descriptor_get(descriptor);
    sys_close(descriptor);
    console->keys = keys;
    console->display = display;
    console->on_change.notify = wake_agent;
    wait_add(console->master->changed, &console->on_change);
    list_append(&consoles, &console->link);
    console_resize(console, window);
    wait_wake(&agent_queue); /* keys may have come already */
    return open_streams(console);
}

static void type_keys(struct console *console)
{
    for (;;) {
        if (console->typed_start == console->typed_end) {
            long count = channel_read(console->keys, console->typed, sizeof console->typed, true);
            if (count <= 0)
                return;
            console->typed_start = 0;
            console->typed_end = count;
        }
        long count =
            console->master->operations->write(console->master, console->typed + console->typed_start,
                                               console->typed_end - console->typed_start, NULL);
        if (count <= 0)
            return;
        console->typed_start += count;
    }
}

static bool send_display(struct console *console)
{
    char piece[PIECE_SIZE];
    long count = console->master->operations->read(console->master, piece, sizeof piece, NULL);
    if (count <= 0)
        return false;
    channel_write(console->display, piece, count, false);
    return true;
}

bool console_pump(void)
{
    bool sent = false;
    list_for_each (console, &consoles, struct console, link) {
        console->in_use = true;
        type_keys(console);
        if (!console->held || console->held_generation != machine->generation)
            sent = send_display(console) || sent;
        console->in_use = false;
        wait_wake(&console->released);
    }
    return sent;
}

void console_close(struct console *console)
{
    while (console->in_use)
        wait_uninterrupted(&console->released, NO_DEADLINE);
    list_remove(&console->link);
    list_remove(&console->on_change.link);

    /* Other processes may go on writing while this blocks, so it sends no more than the terminal held. */
    int held_bytes = 0;
    control(console, FIONREAD, &held_bytes);
    for (; held_bytes > 0 && send_display(console); held_bytes -= PIECE_SIZE)
        continue;
    file_release(console->master);
    heap_free(console);
}
