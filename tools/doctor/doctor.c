/* `mayfly doctor`: checks the machine, then proves it by running Python. Each failure comes with its remedy.
 */
#include "doctor/doctor.h"

#include "common/options.h"
#include "common/text.h"

#include <cpuid.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/kvm.h>
#include <linux/landlock.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KVM_DEVICE "/dev/kvm"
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

static bool cpu_can_virtualise(void)
{
    unsigned eax, ebx, ecx, edx;
    bool vmx = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & 1u << 5);
    return vmx || (__get_cpuid(0x80000001, &eax, &ebx, &ecx, &edx) && (ecx & 1u << 2));
}

static bool explain_closed_kvm(int cause)
{
    struct stat status;
    if (cause == EACCES && stat(KVM_DEVICE, &status) == 0) {
        const struct group *group = getgrgid(status.st_gid);
        if (group && status.st_gid != 0 && (status.st_mode & S_IWGRP))
            return say(HEALTH_FAILED, "KVM",
                       "no permission for " KVM_DEVICE ": run `sudo usermod -aG %s $USER` and log in again",
                       group->gr_name);
        return say(HEALTH_FAILED, "KVM",
                   "no permission for " KVM_DEVICE ": run `sudo setfacl -m u:$USER:rw " KVM_DEVICE "`");
    }
    if (access("/sys/class/misc/kvm", F_OK) == 0)
        return say(HEALTH_FAILED, "KVM",
                   "the kernel has it, but " KVM_DEVICE " cannot be opened (%s): in a container, add "
                   "`--device " KVM_DEVICE "`",
                   strerror(cause));
    if (cpu_can_virtualise())
        return say(HEALTH_FAILED, "KVM",
                   "not loaded: run `sudo modprobe kvm_intel` or `sudo modprobe kvm_amd`");
    return say(HEALTH_FAILED, "KVM",
               "this CPU offers no virtualisation: turn on VT-x or AMD-V in the firmware, or in a cloud VM "
               "turn on nested virtualisation");
}

static const char *kvm_kind(void)
{
    if (access("/sys/module/kvm_pvm", F_OK) == 0)
        return "software (PVM)";
    if (access("/sys/module/kvm_intel", F_OK) == 0)
        return "hardware (Intel)";
    return access("/sys/module/kvm_amd", F_OK) == 0 ? "hardware (AMD)" : "of an unknown kind";
}

static bool check_kvm(void)
{
    int kvm = open(KVM_DEVICE, O_RDWR | O_CLOEXEC);
    if (kvm < 0)
        return explain_closed_kvm(errno);
    int vm = ioctl(kvm, KVM_CREATE_VM, 0), cause = errno;
    close(kvm);
    if (vm < 0)
        return say(HEALTH_FAILED, "KVM",
                   "cannot create a VM (%s): stop any other hypervisor, such as VirtualBox", strerror(cause));
    close(vm);
    return say(HEALTH_OK, "KVM", "%s", kvm_kind());
}

static bool check_jail(void)
{
    if (prctl(PR_GET_SECCOMP) < 0)
        return say(HEALTH_FAILED, "seccomp", "missing: use a kernel built with CONFIG_SECCOMP_FILTER");
    say(HEALTH_OK, "seccomp", "present");
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version > 0)
        return say(HEALTH_OK, "Landlock", "version %ld", version);
    return say(
        HEALTH_NOTE, "Landlock",
        "missing, so seccomp alone keeps a VM's process from files: add landlock to the kernel's lsm=");
}

static void check_huge_pages(void)
{
    const char *path = "/sys/kernel/mm/transparent_hugepage/enabled";
    struct text setting = {0};
    if (text_read_file(&setting, path) && !strstr(setting.data, "[never]"))
        say(HEALTH_OK, "huge pages", "available");
    else
        say(HEALTH_NOTE, "huge pages", "off, so jobs that use much memory are slower: write madvise to %s",
            path);
    text_free(&setting);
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
    struct text existing = {0};
    text_append_string(&existing, path);
    for (char *slash; access(existing.data, F_OK) != 0 && (slash = strrchr(existing.data + 1, '/'));)
        *slash = '\0';
    const char *nearest = access(existing.data, F_OK) == 0 ? existing.data : path[0] == '/' ? "/" : ".";
    struct statvfs disk;
    bool usable = access(nearest, W_OK) == 0 && statvfs(nearest, &disk) == 0;
    int cause = errno;
    text_free(&existing);
    if (!usable)
        return say(HEALTH_FAILED, "data", "cannot write to %s (%s): set MAYFLY_HOME to another folder", path,
                   strerror(cause));
    unsigned long long free_mib = (unsigned long long)disk.f_bavail * disk.f_frsize >> 20;
    return say(free_mib < DISK_LOW_MIB ? HEALTH_NOTE : HEALTH_OK, "data", "%s, with %llu MiB free%s", path,
               free_mib, free_mib < DISK_LOW_MIB ? ": snapshots and saved sandboxes need more" : "");
}

static bool check_python(const struct limit_options *options)
{
    struct mayfly_error error;
    struct mayfly_pool *pool = mayfly_pool_open(&options->pool, &error);
    if (!pool)
        return say(HEALTH_FAILED, "Python", "%s", error.message);
    struct mayfly_job job = {
        .limits = options->limits,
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
    mayfly_pool_close(pool);
    return healthy;
}

int doctor_main(int argc, char **argv)
{
    struct limit_options options = {0};
    const struct flag flags[] = {
        {"image", 0, "NAME", "the image to try (default: python)", .string = &options.pool.image},
        {0},
    };
    const struct command_line line = {
        .name = "doctor",
        .usage = "[--image NAME]",
        .description = "Checks what this machine can do, and says how to mend what it can't.",
        .epilogue =
            "It exits with 1 if a check failed. A note means that Mayfly works, but could work better.",
        .flags = flags,
    };
    struct string_list operands = options_parse(&line, argc, argv);
    if (operands.count)
        options_fail(&line, "unexpected argument '%s'", operands.items[0]);

    bool healthy = check_kvm();
    healthy &= check_jail();
    check_huge_pages();
    check_descriptors();
    healthy &= check_data_directory();
    return healthy && check_python(&options) ? 0 : 1;
}
