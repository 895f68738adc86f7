/* A console joins a pseudo-terminal to the channels of a process that the host started. */
#ifndef GUEST_HOST_CONSOLE_H
#define GUEST_HOST_CONSOLE_H

#include "host/channel.h"

struct console;

/* Makes a new terminal the caller's controlling one, and its descriptors 0, 1 and 2. 0 or a negated errno. */
int console_open(struct channel *keys, struct channel *display, struct protocol_window window,
                 struct console **opened);

void console_resize(struct console *console, struct protocol_window window);
void console_hold(struct console *console, bool held); /* for HOLD */

/* Sends what is still to be displayed, hangs the terminal up and frees the console. It may block. */
void console_close(struct console *console);

/* For the agent: moves what is ready in every console. True if it sent anything, which may have blocked. */
bool console_pump(void);

#endif
