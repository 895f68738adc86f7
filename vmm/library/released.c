/*
 * The functions as the first release's binaries call them. Its mayfly_limits had padding where two members
 * are now, and other structures were shorter. Only the shared library has this file; see vmm/exports.map.
 */
#include <mayfly.h>
#include <string.h>

#define FIRST_JOB_SIZE offsetof(struct mayfly_job, fetch_only_changed)

_Static_assert(sizeof(struct mayfly_limits) == 64, "mayfly_job starts with this, so it cannot grow");

/* Declares first_NAME as the version of mayfly_NAME that a binary gets if it names none. */
#define FIRST_VERSION(name)                                                                                  \
    __typeof__(mayfly_##name) first_##name;                                                                  \
    __asm__(".symver first_" #name ", mayfly_" #name "@MAYFLY_1")

FIRST_VERSION(limits_complete);
FIRST_VERSION(run);
FIRST_VERSION(vm_acquire);
FIRST_VERSION(vm_restore);
FIRST_VERSION(vm_spawn);
FIRST_VERSION(vm_file);

static struct mayfly_limits without_padding(struct mayfly_limits limits)
{
    limits.max_processes = 0;
    limits.disk_mib = 0;
    return limits;
}

struct mayfly_limits first_limits_complete(struct mayfly_limits limits)
{
    return mayfly_limits_complete(without_padding(limits));
}

bool first_run(struct mayfly_pool *pool, const struct mayfly_job *job, struct mayfly_result *result,
               struct mayfly_error *error)
{
    struct mayfly_job whole = {0};
    memcpy(&whole, job, FIRST_JOB_SIZE);
    whole.limits = without_padding(whole.limits);
    return mayfly_run(pool, &whole, result, error);
}

struct mayfly_vm *first_vm_acquire(struct mayfly_pool *pool, const struct mayfly_limits *limits,
                                   enum mayfly_lifetime lifetime, struct mayfly_error *error)
{
    struct mayfly_limits known = without_padding(*limits);
    return mayfly_vm_acquire(pool, &known, lifetime, error);
}

struct mayfly_vm *first_vm_restore(const char *path, const struct mayfly_limits *limits,
                                   struct mayfly_error *error)
{
    struct mayfly_limits known = without_padding(*limits);
    return mayfly_vm_restore(path, &known, error);
}

uint32_t first_vm_spawn(struct mayfly_vm *vm, const struct mayfly_command *command,
                        struct mayfly_error *error)
{
    struct mayfly_command whole = {0};
    memcpy(&whole, command, offsetof(struct mayfly_command, terminal));
    return mayfly_vm_spawn(vm, &whole, error);
}

uint32_t first_vm_file(struct mayfly_vm *vm, const struct mayfly_file_request *request)
{
    struct mayfly_file_request whole = {0};
    memcpy(&whole, request, offsetof(struct mayfly_file_request, anywhere));
    return mayfly_vm_file(vm, &whole);
}
