#include "scenario.h"

#include <sched.h>
#include <sys/mman.h>

extern const struct scenario __start_scenarios[], __stop_scenarios[];

char **arguments;

void see(const char *text, long value)
{
    if (value == -1)
        printf("%s: %s\n", text, strerrorname_np(errno));
    else
        printf("%s: %ld\n", text, value);
}

void report_end(pid_t child)
{
    int status = 0;
    SEE(waitpid(child, &status, __WALL) == child);
    SEE(status & ~WCOREFLAG);
}

bool enter_child(void)
{
    pid_t child = fork();
    if (child)
        report_end(child);
    return !child;
}

void await_sleep(pid_t task)
{
    char path[64], text[256] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", getpid(), task);
    if (access(path, F_OK))
        snprintf(path, sizeof path, "/proc/%d/stat", task);
    while (!strstr(text, ") S ")) {
        sched_yield();
        FILE *file = fopen(path, "r");
        if (!file || !fgets(text, sizeof text, file))
            abort();
        fclose(file);
    }
}

sigset_t block(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return set;
}

void *shared_page(void)
{
    return mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

int main(int count, char **words)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    arguments = words + 2;
    for (const struct scenario *scenario = __start_scenarios; count > 1 && scenario != __stop_scenarios;
         scenario++) {
        if (strcmp(scenario->name, words[1]) == 0) {
            scenario->run();
            return 0;
        }
    }
    return 2;
}
