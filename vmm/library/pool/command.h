/* Starts a job that is a plain command, and explains why it did not start. */
#ifndef LIBRARY_POOL_COMMAND_H
#define LIBRARY_POOL_COMMAND_H

#include "account.h"
#include "common/buffer.h"

/* As in a shell. */
#define COMMAND_NOT_STARTED 126
#define COMMAND_NOT_FOUND 127

/* Checks what any kind of job may have. */
bool command_check_job(const struct mayfly_job *job, struct mayfly_error *error);

/*
 * Appends to `whole` the path by which the guest knows a path of the job's. A relative one starts at the
 * image's working folder if the job is a command, and is otherwise left for the guest to start at /home/user.
 */
void command_resolve(struct buffer *whole, const struct mayfly_vm *vm, const struct mayfly_program *program,
                     const char *path);

/* Queues a request for each of the job's files, and another for its time if it has one. `program` may be
 * NULL. */
void command_send_files(struct mayfly_vm *vm, const struct mayfly_program *program,
                        const struct mayfly_job *job);

/* Queues the start of the program, as the session's main process. `account` is NULL for the image's user. */
bool command_start(struct mayfly_vm *vm, const struct mayfly_program *program, const struct mayfly_job *job,
                   const struct account *account, struct mayfly_error *error);

/* Ends the VM with the cause that a SPAWNED event gave, and returns the job's exit code. */
int command_fail(struct mayfly_vm *vm, const struct mayfly_program *program, const struct mayfly_job *job,
                 int error_number);

#endif
