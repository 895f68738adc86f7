/* Starts a job that is a plain command, and explains why it did not start. */
#ifndef LIBRARY_POOL_COMMAND_H
#define LIBRARY_POOL_COMMAND_H

#include "account.h"

/* As in a shell. */
#define COMMAND_NOT_STARTED 126
#define COMMAND_NOT_FOUND 127

/* Queues the start of the program, as the session's main process. */
bool command_start(struct mayfly_vm *vm, const struct mayfly_program *program, const struct mayfly_job *job,
                   const struct account *account, struct mayfly_error *error);

/* Ends the VM with the cause that a SPAWNED event gave, and returns the job's exit code. */
int command_fail(struct mayfly_vm *vm, const struct mayfly_program *program, int error_number);

#endif
