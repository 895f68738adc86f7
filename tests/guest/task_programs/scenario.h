/* What the files here share. They make one program, which runs the scenario that it is given by name. */
#ifndef TESTS_GUEST_SCENARIO_H
#define TESTS_GUEST_SCENARIO_H

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct scenario {
    const char *name;
    void (*run)(void);
};

/* A scenario prints what it sees. A role is a part that a scenario has another run of the program play. */
#define SCENARIO(name)                                                                                       \
    static void name(void);                                                                                  \
    static const struct scenario entry_##name __attribute__((used, section("scenarios"))) = {#name, name};   \
    static void name(void)
#define ROLE(name) SCENARIO(name)

/* Prints an expression and its value, or the name of its error. */
#define SEE(expression) see(#expression, (long)(expression))
void see(const char *text, long value);

/* Runs the statement that follows in a child, and prints how the child ended. */
#define IN_CHILD for (bool is_child = enter_child(); is_child; is_child = false, _exit(0))
bool enter_child(void);

extern char **arguments; /* those after the scenario's name */

void report_end(pid_t child);
void await_sleep(pid_t task); /* until the task has blocked */
sigset_t block(int signal);
void *shared_page(void);

#endif
