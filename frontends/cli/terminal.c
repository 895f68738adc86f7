/* Raw mode, and the ways back from it. */
#include "frontends/cli/terminal.h"

#include <signal.h>
#include <termios.h>
#include <unistd.h>

static struct termios usual;
static volatile sig_atomic_t is_raw;

void terminal_restore(void)
{
    if (is_raw)
        tcsetattr(STDIN_FILENO, TCSANOW, &usual);
    is_raw = 0;
}

static void restore_and_end(int number)
{
    terminal_restore();
    raise(number);
}

void terminal_make_raw(void)
{
    if (tcgetattr(STDIN_FILENO, &usual) != 0)
        return;
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        sigaction(endings[i], &(struct sigaction){.sa_handler = restore_and_end, .sa_flags = SA_RESETHAND},
                  NULL);
    struct termios raw = usual;
    cfmakeraw(&raw);
    is_raw = 1;
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}
