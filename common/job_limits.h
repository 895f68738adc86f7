/* The ranges that flags and requests may give a limit. The defaults are in mayfly.h. */
#ifndef COMMON_JOB_LIMITS_H
#define COMMON_JOB_LIMITS_H

#include <mayfly.h>

#define LIMIT_SECONDS_MAX 31536000 /* a year */
#define LIMIT_MEMORY_MIB_MIN 16
#define LIMIT_PROCESSES_MIN 2 /* a runner, and a command */
#define LIMIT_OUTPUT_BYTES_MAX (UINT64_C(1) << 40)

#endif
