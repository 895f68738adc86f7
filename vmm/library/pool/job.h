/* The steps of a whole job, for callers that choose its VM themselves. */
#ifndef LIBRARY_POOL_JOB_H
#define LIBRARY_POOL_JOB_H

#include <mayfly.h>

/* Checks a job as mayfly_exec does. */
bool job_check_command(const struct mayfly_program *program, const struct mayfly_job *job,
                       struct mayfly_error *error);

/*
 * Gathers a command's events into a result that has been started, until the VM stops. The caller has queued
 * all that the job needs, and it fetches no files.
 */
void job_gather(struct mayfly_vm *vm, const struct mayfly_program *program, const struct mayfly_job *job,
                struct mayfly_result *result);

#endif
