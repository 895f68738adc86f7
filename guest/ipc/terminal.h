/*
 * The inside of a pseudo-terminal. The master side types keys and reads the display. The slave side is the
 * one that a program uses as its terminal.
 */
#ifndef GUEST_IPC_TERMINAL_H
#define GUEST_IPC_TERMINAL_H

#include "ipc/ipc.h"
#include "lib/buffer.h"

#include <asm/termios.h>

#define TERMINAL_INPUT_CELLS 4096
#define TERMINAL_BUFFER_SIZE (64 * 1024UL)

struct terminal {
    unsigned index;
    bool locked, has_master, slaves_gone;
    unsigned slaves;
    struct termios settings;
    struct winsize window;

    struct buffer typed; /* waiting for room in `input` */
    struct buffer display;
    bool display_stopped;
    bool next_is_literal;

    /* A ring of characters with flags. A read may take from `start` to `ready`; the rest is being edited. */
    uint16_t input[TERMINAL_INPUT_CELLS];
    size_t start, ready, end;

    struct process *leader; /* of the session that it controls, or NULL */
    struct waiter on_leader_change;
    int foreground_group;

    struct wait_queue for_master, for_slaves;
};

/* The line discipline. None of these blocks or wakes. */
void line_start(struct terminal *terminal);
void line_configure(struct terminal *terminal, const struct termios *settings);
void line_process_typed(struct terminal *terminal);
void line_discard_input(struct terminal *terminal);
long line_read(struct terminal *terminal, void *buffer, size_t size); /* at most one line, if canonical */
long line_write(struct terminal *terminal, const void *buffer, size_t size); /* perhaps only a part */

void terminal_wake(struct terminal *terminal);
bool terminal_is_master(const struct file *file);

/* Sessions and settings. */
long terminal_control(struct file *file, unsigned request, void *argument);
bool terminal_controls_caller(const struct terminal *terminal);
struct terminal *terminal_of_caller(void);       /* the controlling one, or NULL */
int terminal_acquire(struct terminal *terminal); /* for the caller's session; 0 or -EPERM */

/* Stops a background job with SIGTTIN or SIGTTOU, so that it tries again when continued. 0 if it may go on.
 */
int terminal_check_foreground(const struct terminal *terminal, int signal);
void terminal_hang_up(struct terminal *terminal);
void terminal_signal_foreground(const struct terminal *terminal, int signal);

#endif
