/* `mayfly doctor` checks the machine, then runs Python to prove it. Each failure names its remedy. */
#include "common/buffer.h"
#include "common/files.h"
#include "common/options.h"
#include "frontends/cli/commands.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define DISK_LOW_MIB 512
#define DESCRIPTORS_LOW 4096

enum health {
    HEALTH_OK,
    HEALTH_NOTE, /* Mayfly works, but less well than it could */
    HEALTH_FAILED
};

static __attribute__((format(printf, 3, 4))) bool say(enum health health, const char *subject,
                                                      const char *format, ...)
{
    static const char *const labels[] = {"ok", "note", "FAILED"};
    printf("%-7s %-12s ", labels[health], subject);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
    return health != HEALTH_FAILED;
}

static bool check_kvm(void)
{
    struct mayfly_error error;
    if (!mayfly_kvm_check(&error))
        return say(HEALTH_FAILED, "KVM", "%s", error.message);
    const char *backend = mayfly_kvm_backend();
    return say(HEALTH_OK, "KVM", "%s%s", backend,
               strcmp(backend, "kvm_pvm") == 0 ? " (the software kind)" : "");
}

static void check_huge_pages(void)
{
    const char *path = "/sys/kernel/mm/transparent_hugepage/enabled";
    struct buffer setting = {0};
    if (files_read_whole(&setting, path) && !strstr(setting.data, "[never]"))
        say(HEALTH_OK, "huge pages", "available");
    else
        say(HEALTH_NOTE, "huge pages", "off, so jobs that use much memory are slower: write madvise to %s",
            path);
    buffer_free(&setting);
}

static void check_descriptors(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    bool low = limit.rlim_max < DESCRIPTORS_LOW;
    say(low ? HEALTH_NOTE : HEALTH_OK, "open files", "up to %llu%s", (unsigned long long)limit.rlim_max,
        low ? ", which limits how many VMs can be live: raise `ulimit -Hn`" : "");
}

static bool check_data_directory(void)
{
    const char *path = mayfly_data_directory();
    struct buffer existing = {0};
    buffer_append_string(&existing, path);
    for (char *slash; access(existing.data, F_OK) != 0 && (slash = strrchr(existing.data + 1, '/'));)
        *slash = '\0';
    const char *nearest = access(existing.data, F_OK) == 0 ? existing.data : path[0] == '/' ? "/" : ".";
    struct statvfs disk;
    bool usable = access(nearest, W_OK) == 0 && statvfs(nearest, &disk) == 0;
    int cause = errno;
    buffer_free(&existing);
    if (!usable)
        return say(HEALTH_FAILED, "data", "cannot write to %s (%s): set MAYFLY_HOME to another folder", path,
                   strerror(cause));
    unsigned long long free_mib = (unsigned long long)disk.f_bavail * disk.f_frsize >> 20;
    return say(free_mib < DISK_LOW_MIB ? HEALTH_NOTE : HEALTH_OK, "data", "%s, with %llu MiB free%s", path,
               free_mib, free_mib < DISK_LOW_MIB ? ": snapshots and saved sandboxes need more" : "");
}

static bool check_jail(struct mayfly_pool *pool)
{
    struct mayfly_error error;
    struct mayfly_jail jail = {0};
    if (!mayfly_pool_inspect_jail(pool, &jail, &error))
        return say(HEALTH_FAILED, "jail", "%s", error.message);
    if (!jail.seccomp || !jail.no_new_privileges || jail.user_id == 0)
        return say(HEALTH_FAILED, "jail",
                   "a VM's process is not confined: use a kernel with CONFIG_SECCOMP_FILTER");
    say(HEALTH_OK, "jail", "seccomp, no new privileges, user %u%s", jail.user_id,
        jail.cgroup ? ", a cgroup" : "");
    if (jail.landlock_version)
        return say(HEALTH_OK, "Landlock", "version %u", jail.landlock_version);
    return say(
        HEALTH_NOTE, "Landlock",
        "missing, so seccomp alone keeps a VM's process from files: add landlock to the kernel's lsm=, "
        "and allow its system calls in a container's seccomp profile");
}

/* Namespaces are optional, so a system that refuses them gets a note. The monitor's error has the remedy. */
static void check_namespaces(struct mayfly_pool_options options)
{
    struct mayfly_error error;
    struct mayfly_jail jail;
    options.namespaces = true;
    struct mayfly_pool *pool = mayfly_pool_open(&options, &error);
    if (pool && mayfly_pool_inspect_jail(pool, &jail, &error))
        say(HEALTH_OK, "namespaces", "--namespaces works");
    else
        say(HEALTH_NOTE, "namespaces", "%s", error.message);
    if (pool)
        mayfly_pool_close(pool);
}

static bool check_python(struct mayfly_pool *pool)
{
    struct mayfly_error error;
    struct mayfly_job job = {
        .code = bytes_of_string("import sys; print('%d.%d.%d' % sys.version_info[:3], end='')"),
    };
    /* The second run is in the same VM, after a reset. */
    bool healthy = true;
    for (int round = 0; round < 2 && healthy; round++) {
        const char *subject = round ? "reset" : "Python";
        struct mayfly_result result = {0};
        if (!mayfly_run(pool, &job, &result, &error))
            healthy = say(HEALTH_FAILED, subject, "%s", error.message);
        else if (result.status != MAYFLY_OK)
            healthy = say(HEALTH_FAILED, subject, "a trivial program ended as %s %s",
                          mayfly_status_name(result.status), result.detail);
        else if (round)
            say(HEALTH_OK, subject, "it ran again");
        else
            say(HEALTH_OK, subject, "%.*s ran in a VM", (int)result.output.size, (char *)result.output.data);
        mayfly_result_free(&result);
    }
    return healthy;
}

static bool check_image(const struct mayfly_pool_options *options)
{
    struct mayfly_error error;
    struct mayfly_pool *pool =
        mayfly_image_verify(options, &error) ? mayfly_pool_open(options, &error) : NULL;
    if (!pool)
        return say(HEALTH_FAILED, "image", "%s", error.message);
    say(HEALTH_OK, "image", "%s: its layers and its template are intact", options->image);
    bool healthy = check_jail(pool) && check_python(pool);
    mayfly_pool_close(pool);
    if (healthy)
        check_namespaces(*options);
    return healthy;
}

int doctor_main(int argc, char **argv)
{
    struct mayfly_pool_options options = {.image = "python"};
    const struct flag flags[] = {
        {"image", 0, "NAME", "the image to try (default: python)", .string = &options.image},
        {0},
    };
    const struct command_line line = {
        .name = "doctor",
        .description = "Checks what this machine can do, and says how to mend what it can't.",
        .epilogue =
            "It exits with 1 if a check failed. A note means that Mayfly works, but could work better.",
        .flags = flags,
    };
    options_parse(&line, argc, argv);

    bool healthy = check_kvm();
    check_huge_pages();
    check_descriptors();
    healthy &= check_data_directory();
    return healthy && check_image(&options) ? 0 : 1;
}
