/* Users and capabilities. These scenarios need root. The programs that they make give no rights of root's
 * away. */
#include "scenario.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/fsuid.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define ALICE 54321
#define BOB 54322
#define BIT(name) (1U << CAP_##name)
#define SHOWN (BIT(CHOWN) | BIT(DAC_OVERRIDE) | BIT(KILL) | BIT(SETUID) | BIT(SETGID) | BIT(NET_BIND_SERVICE))

static struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};

static long set_capabilities(uint32_t effective, uint32_t permitted, uint32_t inheritable)
{
    return syscall(SYS_capset, &header,
                   (struct __user_cap_data_struct[2]){{effective, permitted, inheritable}});
}

ROLE(show)
{
    uid_t users[3], groups[3];
    struct __user_cap_data_struct sets[2];
    getresuid(users, users + 1, users + 2);
    getresgid(groups, groups + 1, groups + 2);
    syscall(SYS_capget, &header, sets);
    printf("users %u %u %u %d, groups %u %u %u %d, ", users[0], users[1], users[2], setfsuid(-1), groups[0],
           groups[1], groups[2], setfsgid(-1));
    printf("capabilities %x %x %x, secure %lu, dumpable %d\n", sets->effective & SHOWN,
           sets->permitted & SHOWN, sets->inheritable & SHOWN, getauxval(AT_SECURE),
           prctl(PR_GET_DUMPABLE) == 1);
}

static void copy_self(const char *name, uid_t owner, mode_t mode)
{
    int from = open("/proc/self/exe", O_RDONLY), to = open(name, O_WRONLY | O_CREAT, 0700);
    while (sendfile(to, from, NULL, 1 << 20) > 0)
        continue;
    SEE(fchown(to, owner, owner) || fchmod(to, mode) || chmod(".", 0755));
    close(to);
}

static void run_as_alice(const char *name)
{
    IN_CHILD
    {
        SEE(setgid(ALICE) || setuid(ALICE));
        SEE(execl(name, name, "show", NULL));
    }
}

SCENARIO(changing_users)
{
    SEE(seteuid(ALICE)), show();
    SEE(setuid(BOB)), SEE(setgroups(0, NULL)), SEE(setuid(0)), show();
    SEE(setfsuid(ALICE)), show();
    SEE(open("file", O_CREAT, 0600)), SEE(setfsuid(0)), show();
    SEE(setregid(ALICE, BOB)), SEE(setresuid(ALICE, BOB, 7)), show();
    SEE(setuid(BOB)), SEE(setreuid(7, -1)), SEE(setreuid(BOB, ALICE)), show();
    SEE(setfsuid(0)), SEE(setfsgid(ALICE)), SEE(setuid(-1)), show();
}

SCENARIO(many_groups)
{
    static gid_t groups[65537];
    for (int index = 0; index < 65537; index++)
        groups[index] = 100000 + index * 7919 % 65536;
    SEE(setgroups(65537, groups)), SEE(setgroups(65536, groups)), SEE(getgroups(9, groups));
    SEE(getgroups(65536, groups));
    int in_order = 0;
    for (unsigned index = 0; index < 65536; index++)
        in_order += groups[index] == 100000 + index;
    SEE(in_order);
    SEE(fchown(open("file", O_CREAT, 0040), 0, 165000) || chmod(".", 0755) || setuid(ALICE));
    SEE(access("file", R_OK)), SEE(access("file", W_OK));
}

static void *become_alice(void *unused)
{
    SEE(syscall(SYS_setuid, ALICE)), SEE(getuid());
    return unused;
}

static void *wait_for_ever(void *unused)
{
    while (pause())
        continue;
    return unused;
}

SCENARIO(each_thread_has_its_own_user)
{
    pthread_t thread;
    pthread_create(&thread, NULL, become_alice, NULL);
    pthread_join(thread, NULL);
    SEE(getuid());

    /* The C library repeats this call in every thread, and aborts unless they all succeed. */
    pthread_create(&thread, NULL, wait_for_ever, NULL);
    SEE(setresuid(ALICE, BOB, BOB)), SEE(setreuid(BOB, ALICE)), show();
}

SCENARIO(set_id_programs)
{
    copy_self("./user", BOB, 04755), copy_self("./group", BOB, 02755), copy_self("./own", ALICE, 06755);
    copy_self("./unreadable", BOB, 0711);
    run_as_alice("./user"), run_as_alice("./group"), run_as_alice("./own"), run_as_alice("./unreadable");
    IN_CHILD execl("./user", "user", "show", NULL);

    int script = open("script", O_WRONLY | O_CREAT, 0755);
    SEE(dprintf(script, "#!./own show\n") < 0 || fchown(script, BOB, BOB) || fchmod(script, 06755) ||
        close(script));
    run_as_alice("./script");

    SEE(prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)), SEE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    SEE(prctl(PR_SET_NO_NEW_PRIVS, 0, 0, 0, 0));
    run_as_alice("./user");
}

SCENARIO(keeping_capabilities)
{
    copy_self("./plain", 0, 0755), copy_self("./user", BOB, 04755);
    SEE(prctl(PR_SET_KEEPCAPS, 1)), SEE(setuid(ALICE)), show();
    SEE(kill(getppid(), 0) && chown("plain", ALICE, -1));
    SEE(set_capabilities(BIT(CHOWN), BIT(CHOWN) | BIT(NET_BIND_SERVICE), BIT(NET_BIND_SERVICE))), show();
    SEE(chown("plain", ALICE, -1)), SEE(set_capabilities(0, BIT(KILL), 0));
    SEE(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_CHOWN, 0, 0));
    SEE(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_NET_BIND_SERVICE, 0, 0));
    IN_CHILD execl("./plain", "plain", "show", NULL);
    IN_CHILD execl("./user", "user", "show", NULL);
    SEE(prctl(PR_CAPBSET_DROP, CAP_KILL));
}

SCENARIO(bounding_root)
{
    SEE(prctl(PR_CAPBSET_DROP, CAP_KILL)), SEE(prctl(PR_CAPBSET_READ, CAP_KILL)),
        SEE(prctl(PR_CAPBSET_READ, 63));
    IN_CHILD execl("/proc/self/exe", "self", "show", NULL);
    SEE(prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED | SECBIT_NO_SETUID_FIXUP));
    SEE(prctl(PR_SET_SECUREBITS, 0)), SEE(prctl(PR_GET_SECUREBITS));
    IN_CHILD execl("/proc/self/exe", "self", "show", NULL);
    SEE(setuid(ALICE)), show();
    header.version = 1;
    SEE(syscall(SYS_capget, &header, NULL)), SEE(header.version);
}

SCENARIO(file_capabilities)
{
    struct vfs_cap_data data = {VFS_CAP_REVISION_2, {{BIT(NET_BIND_SERVICE), 0}}};
    copy_self("./careful", 0, 0755), copy_self("./careless", 0, 0755);
    SEE(setxattr("careful", "security.capability", &data, sizeof data, 0));
    data.magic_etc |= VFS_CAP_FLAGS_EFFECTIVE;
    SEE(setxattr("careless", "security.capability", &data, sizeof data, 0));
    run_as_alice("./careful"), run_as_alice("./careless");
    SEE(prctl(PR_CAPBSET_DROP, CAP_NET_BIND_SERVICE));
    run_as_alice("./careful"), run_as_alice("./careless");
}

SCENARIO(other_users_processes)
{
    pid_t parent = getpid();
    IN_CHILD
    {
        SEE(setuid(ALICE)), SEE(kill(parent, 0)), SEE(kill(parent, SIGCONT));
        SEE(setpriority(PRIO_PROCESS, parent, 19)),
            SEE(prlimit(parent, RLIMIT_CORE, NULL, &(struct rlimit){0}));
        SEE(syscall(SYS_pidfd_getfd, syscall(SYS_pidfd_open, parent, 0), 1, 0));
        SEE(setrlimit(RLIMIT_NPROC, &(struct rlimit){1, 1})), SEE(fork());
        SEE(pthread_create(&(pthread_t){0}, NULL, wait_for_ever, NULL));
    }
}
