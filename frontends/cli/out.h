/* The folder that --out names. Whatever the guest calls its files, nothing is written outside it. */
#ifndef CLI_OUT_H
#define CLI_OUT_H

#include <mayfly.h>

/* Makes the folder if need be, and returns its descriptor, or -1. */
int out_open(const char *path, struct mayfly_error *error);

/* Writes the rich results and the files that the job made or changed. Reports each that it could not. */
bool out_write(int folder, const struct mayfly_job *job, const struct mayfly_result *result);

#endif
