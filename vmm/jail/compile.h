/*
 * For a program's jail_rules.c, which is a program of its own, run by the build. It has libseccomp compile an
 * allowlist of system calls and writes the BPF to standard output, so that no start pays for compiling.
 */
#ifndef JAIL_COMPILE_H
#define JAIL_COMPILE_H

#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

static inline void check(int result)
{
    if (result < 0) {
        fprintf(stderr, "libseccomp: %s\n", strerror(-result));
        exit(1);
    }
}

/* Starts a list that allows these calls with any arguments. */
static inline scmp_filter_ctx filter_begin(const int *calls, size_t count)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
    check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
    for (size_t i = 0; i < count; i++)
        check(seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0));
    return filter;
}

static inline void allow_if(scmp_filter_ctx filter, int call, struct scmp_arg_cmp condition)
{
    check(seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1, condition));
}

static inline void filter_write(scmp_filter_ctx filter)
{
    check(seccomp_export_bpf(filter, STDOUT_FILENO));
    seccomp_release(filter);
}

#endif
