/* Runs each argument as Python, each in a clean VM. */
#include <mayfly.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    struct mayfly_error error;
    struct mayfly_pool *pool = mayfly_pool_open(&(struct mayfly_pool_options){0}, &error);
    bool ok = pool;
    for (int i = 1; ok && i < argc; i++) {
        struct mayfly_job job = {.code = {argv[i], strlen(argv[i])}, .limits = {.timeout_s = 2}};
        struct mayfly_result result;
        ok = mayfly_run(pool, &job, &result, &error);
        if (ok) {
            fwrite(result.output.data, 1, result.output.size, stdout);
            printf("[%s]\n", mayfly_status_name(result.status));
            mayfly_result_free(&result);
        }
    }
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    mayfly_pool_close(pool);
    return !ok;
}
