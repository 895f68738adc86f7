/*
 * Builds the jail. It needs no privilege and no user namespace. The allowlist of system calls is meant to
 * confine the process by itself, and the other layers stand behind it.
 */
#include "jail.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOBODY 65534

/* filter.S holds what jail_rules.c compiled. */
extern struct sock_filter jail_filter[];
extern const unsigned short jail_filter_length;

static _Noreturn void fail(const char *action, const char *purpose, int error, const char *advice)
{
    char message[256];
    snprintf(message, sizeof message, "cannot %s%s: %s%s", action, purpose, strerrordesc_np(error), advice);
    jail_fault(message);
}

static long must(long result, const char *action)
{
    if (result == -1)
        fail(action, "", errno, "");
    return result;
}

static void close_others(int last_fd)
{
    must(syscall(SYS_close_range, 0, STDERR_FILENO, 0), "close descriptors");
    must(syscall(SYS_close_range, last_fd + 1, ~0u, 0), "close descriptors");
}

/* The setting exists on Ubuntu 23.10 and later. If it cannot be read, it may well be on. */
static bool apparmor_restricts_namespaces(void)
{
    char value = '1';
    int fd = open("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", O_RDONLY);
    return fd < 0 ? errno != ENOENT : read(fd, &value, 1) != 1 || value != '0';
}

/*
 * AppArmor's restriction can stop any of the steps. It either refuses the user namespace, or allows it and
 * then denies all privilege inside it, so that the first mount fails.
 */
static void namespace_step(int result, const char *action, bool is_root)
{
    int error = errno;
    if (result == 0)
        return;
    bool blame_apparmor = !is_root && (error == EACCES || error == EPERM) && apparmor_restricts_namespaces();
    fail(action, " for --namespaces", error,
         blame_apparmor ? ". AppArmor restricts user namespaces here: give mayfly-vmm a profile that allows "
                          "them, or set kernel.apparmor_restrict_unprivileged_userns=0"
                        : "");
}

/* The new root is an empty, read-only file system, mounted on a folder that every system has. */
static void enter_namespaces(bool is_root)
{
    int kinds = CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | (is_root ? 0 : CLONE_NEWUSER);
    unsigned long flags = MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC;
    namespace_step(unshare(kinds), "create namespaces", is_root);
    namespace_step(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), "make mounts private", is_root);
    namespace_step(mount("none", "/dev", "ramfs", flags, NULL), "mount an empty root", is_root);
    namespace_step(chroot("/dev"), "enter the empty root", is_root);
    namespace_step(chdir("/"), "enter the empty root", is_root);
}

static void drop_privileges(bool is_root)
{
    if (is_root) {
        must(setgroups(0, NULL), "give up root's groups");
        must(setresgid(NOBODY, NOBODY, NOBODY), "give up root's group");
        must(setresuid(NOBODY, NOBODY, NOBODY), "give up root");
    }
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    must(syscall(SYS_capset, &header, none), "give up capabilities");
    must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forbid new privileges");
    must(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "forbid tracing");
    must(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}), "forbid core dumps");
}

/*
 * A Landlock rule set denies every kind of access that it names, except where a rule allows it. This one
 * names all the kinds that the running kernel knows, and has no rules.
 */
static void enter_landlock(void)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 1)
        return;
    static const int file_rights[] = {0, 13, 14, 15, 15, 16};
    struct {
        uint64_t files, network, scopes;
    } handled = {
        .files = (1ull << file_rights[version < 5 ? version : 5]) - 1,
        .network = version >= 4 ? 3 : 0, /* binding and connecting TCP sockets */
        .scopes = version >= 6 ? 3 : 0,  /* abstract sockets and signals */
    };
    long rules =
        must(syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0), "create Landlock rules");
    must(syscall(SYS_landlock_restrict_self, rules, 0), "enter Landlock");
    close(rules);
}

void jail_enter(int last_fd, bool namespaces)
{
    bool is_root = geteuid() == 0 || getuid() == 0;
    close_others(last_fd);
    if (namespaces)
        enter_namespaces(is_root);
    drop_privileges(is_root);
    enter_landlock();
}

void jail_seal(void)
{
    struct sock_fprog program = {jail_filter_length, jail_filter};
    must(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program), "install the seccomp filter");
}
