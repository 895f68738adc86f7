/*
 * Process 1 inherits every orphan, and is not sent the signals that it has no handler for. So the command
 * runs in a child, while process 1 only reaps, and passes signals on. It cannot then take the status of a
 * monitor or a tool from the code that waits for it.
 */
#include "frontends/cli/init.h"

#include "common/report.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_SIGNALLED 128 /* plus the signal, as a shell has it */

/* They may hold a key, which the command hides in its own copy. */
static void erase(char **strings)
{
    for (; *strings; strings++)
        memset(*strings, 0, strlen(*strings));
}

static bool has_terminal(void)
{
    int fd = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && close(fd) == 0;
}

/* A terminal sends its keys' signals to both processes, and a second SIGINT means more than the first. */
static bool came_to_both(const siginfo_t *signal)
{
    return signal->si_code == SI_KERNEL && signal->si_signo != SIGHUP;
}

static _Noreturn void supervise(pid_t command, const sigset_t *signals)
{
    for (;;) {
        siginfo_t signal;
        if (sigwaitinfo(signals, &signal) > 0 && signal.si_signo != SIGCHLD && !came_to_both(&signal))
            kill(command, signal.si_signo);
        int status;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == command)
                _exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status));
        }
    }
}

void init_if_first_process(char **argv)
{
    if (getpid() != 1)
        return;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    signal(SIGCHLD, SIG_DFL); /* while it is ignored, no status is kept */
    pid_t command = fork();
    if (command < 0) {
        report("cannot start a process: %s", strerror(errno));
        _exit(EXIT_INTERNAL);
    }
    if (command > 0) {
        erase(argv + 1);
        erase(environ);
        supervise(command, &all);
    }
    /* So that a signal to the group comes once. Only the terminal's own group may read the terminal. */
    if (!has_terminal())
        setpgid(0, 0);
    sigprocmask(SIG_SETMASK, &before, NULL);
}
