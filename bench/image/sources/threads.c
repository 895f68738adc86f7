// Four threads take small tasks from a short queue, which the main thread fills.
#include <pthread.h>
#include <stdio.h>

enum {
    WORKERS = 4,
    TASKS = 50000,
    PLACES = 16,
    STEPS = 1000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER, emptied = PTHREAD_COND_INITIALIZER;
static unsigned long queued, taken;

static void *work(void *total)
{
    for (;;) {
        pthread_mutex_lock(&lock);
        while (taken == queued)
            pthread_cond_wait(&filled, &lock);
        unsigned long task = taken++;
        pthread_cond_signal(&emptied);
        pthread_mutex_unlock(&lock);
        if (task >= TASKS)
            return NULL;
        for (int step = 0; step < STEPS; step++)
            task = task * 6364136223846793005 + 1;
        *(unsigned long *)total += task;
    }
}

int main(void)
{
    pthread_t workers[WORKERS];
    unsigned long totals[WORKERS] = {0}, total = 0;
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, work, &totals[i]);
    for (int i = 0; i < TASKS + WORKERS; i++) {
        pthread_mutex_lock(&lock);
        while (queued - taken == PLACES)
            pthread_cond_wait(&emptied, &lock);
        queued++;
        pthread_cond_signal(&filled);
        pthread_mutex_unlock(&lock);
    }
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(workers[i], NULL);
        total += totals[i];
    }
    printf("%lu\n", total);
    return 0;
}
