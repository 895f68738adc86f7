/* The steps of a whole job, for callers that choose its VM themselves. */
#ifndef LIBRARY_POOL_JOB_H
#define LIBRARY_POOL_JOB_H

#include <mayfly.h>

/* Checks a job as mayfly_exec does. */
bool job_check_command(const struct mayfly_program *program, const struct mayfly_job *job,
                       struct mayfly_error *error);

/* Queues all of a job but its input. The program is NULL for the runner, and names no user. */
bool job_send(struct mayfly_vm *vm, const struct mayfly_program *program, const struct mayfly_job *job,
              struct mayfly_error *error);

/*
 * Gathers a job's events into a result that has been started, until the VM stops. The caller has queued
 * all that the job needs, and it fetches no files.
 */
void job_gather(struct mayfly_vm *vm, const struct mayfly_program *program, const struct mayfly_job *job,
                struct mayfly_result *result);

#endif
