/* A job's stdin as a regular file that is filled only when the program first looks at it. */
#ifndef GUEST_HOST_LATE_INPUT_H
#define GUEST_HOST_LATE_INPUT_H

#include "abi/protocol.h"
#include "fs/file.h"

extern struct file *late_input; /* NULL unless it is still to be filled */

/* Makes the file, which becomes the lowest free descriptor. */
int late_input_open(void);

/*
 * While there is a late_input, this must be told of each file that a system call reaches through a
 * descriptor. If the call could see the input, this fills it in. No other task runs meanwhile.
 */
void late_input_note_use(const struct file *file);

void late_input_serve(const struct protocol_frame *frame, const void *payload);

#endif
