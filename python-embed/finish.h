/* The end of the process: all that a program can observe of Python's shutdown, without the teardown. */
#ifndef RUNNER_FINISH_H
#define RUNNER_FINISH_H

#include <Python.h>
#include <stdbool.h>

#define FINISH_INTERRUPTED (-1) /* as a status: die of SIGINT */

/* Notes what is in place before any job, which the end of a job need not look at. */
void finish_prepare(void);

/* Joins threads, shows open figures if asked, runs atexit functions and finalizers, flushes and exits. */
_Noreturn void finish_process(int status, bool show_figures);

/* False if stdout or stderr could not be flushed. */
bool finish_flush_streams(void);

#endif
