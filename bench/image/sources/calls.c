// `calls getppid|clock COUNT` makes that call so many times. It prints how many answers were right, and on a
// second line the nanoseconds that each took.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    long calls = strtol(words[2], NULL, 10), right = 0, start = now_ns();
    if (strcmp(words[1], "clock") == 0) {
        for (long i = 0, last = start; i < calls; i++) {
            long now = now_ns();
            right += now >= last;
            last = now;
        }
    } else {
        pid_t parent = getppid();
        for (long i = 0; i < calls; i++)
            right += getppid() == parent;
    }
    printf("%ld\n%f\n", right, (double)(now_ns() - start) / (double)calls);
    return 0;
}
