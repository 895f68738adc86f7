/*
 * The harness's way into libmayfly, so that no interpreter stands between the clock and the pool.
 *
 *     driver reuse|fresh IMAGE ROUNDS CODE...
 *         Runs the programs in turn, ROUNDS times. For each job it prints the nanoseconds since the last one
 *         ended, which include that one's reset, then the size of its output and the start of it.
 *     driver hold IMAGE COUNT CODE
 *         Prints a line and waits for one; has COUNT VMs each run CODE and stay alive; does the same again.
 */
#include <mayfly.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MEMORY_MIB 512
#define SHOWN_MAX 60

static void die(const char *message, const char *more)
{
    fprintf(stderr, "driver: %s %s\n", message, more);
    exit(1);
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void run_jobs(struct mayfly_pool *pool, long rounds, char **programs)
{
    int64_t last_ns = now_ns();
    for (long round = 0; round < rounds; round++) {
        for (char **code = programs; *code; code++) {
            struct mayfly_job job = {.code = {*code, strlen(*code)}, .limits.memory_mib = MEMORY_MIB};
            struct mayfly_result result;
            struct mayfly_error error;
            if (!mayfly_run(pool, &job, &result, &error))
                die(error.message, "");
            int64_t elapsed_ns = now_ns() - last_ns;
            if (result.status != MAYFLY_OK)
                die(mayfly_status_name(result.status),
                    *result.detail ? result.detail : result.error_output.data);
            const char *output = result.output.data;
            size_t shown = strcspn(output, "\n");
            printf("%ld %zu %.*s\n", elapsed_ns, result.output.size,
                   shown < SHOWN_MAX ? (int)shown : SHOWN_MAX, output);
            mayfly_result_free(&result);
            last_ns += elapsed_ns;
        }
    }
}

static void pause_for_harness(void)
{
    puts("ready");
    fflush(stdout);
    if (getchar() == EOF)
        die("the harness has gone", "");
}

static struct mayfly_vm *hold_one(struct mayfly_pool *pool, const char *code)
{
    struct mayfly_error error;
    struct mayfly_vm *vm =
        mayfly_vm_acquire(pool, &(struct mayfly_limits){.timeout_s = -1}, MAYFLY_UNTIL_LIMIT, &error);
    if (!vm)
        die(error.message, "");
    const struct mayfly_bytes fields[] = {{"run", 3}, {code, strlen(code)}, {"", 0}, {"", 0}, {"", 0}};
    mayfly_vm_send(vm, MAYFLY_MAIN, (struct mayfly_message){fields, sizeof fields / sizeof *fields});
    struct mayfly_event event;
    while (mayfly_vm_next_event(vm, &event, -1))
        if (event.type == MAYFLY_EVENT_EXITED && !event.exit_code && !event.signal)
            return vm;
        else if (event.type != MAYFLY_EVENT_OUTPUT)
            break;
    die("a held VM failed to run", code);
    return NULL;
}

static void hold(struct mayfly_pool *pool, long count, const char *code)
{
    struct mayfly_vm **vms = calloc(count, sizeof(struct mayfly_vm *));
    if (!vms)
        die("out of memory", "");
    pause_for_harness();
    for (long i = 0; i < count; i++)
        vms[i] = hold_one(pool, code);
    pause_for_harness();
    for (long i = 0; i < count; i++)
        mayfly_vm_release(vms[i]);
    free(vms);
}

int main(int argc, char **argv)
{
    if (argc < 5)
        die("usage: driver reuse|fresh|hold IMAGE COUNT CODE...", "");
    struct mayfly_pool_options options = {.image = argv[2], .fresh_vm = strcmp(argv[1], "fresh") == 0};
    struct mayfly_error error;
    struct mayfly_pool *pool = mayfly_pool_open(&options, &error);
    if (!pool)
        die(error.message, "");
    long count = strtol(argv[3], NULL, 10);
    if (strcmp(argv[1], "hold") == 0)
        hold(pool, count, argv[4]);
    else
        run_jobs(pool, count, argv + 4);
    mayfly_pool_close(pool);
    return 0;
}
