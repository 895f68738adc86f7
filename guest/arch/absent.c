/* The calls that the kernel does not have. Most give ENOSYS, as on a Linux that was built without them. */
#include "lib/kernel.h"

/* Programs in containers have learnt to go on after EPERM from these. */
#define REFUSED(name)                                                                                        \
    SYSCALL(name, void)                                                                                      \
    {                                                                                                        \
        return -EPERM;                                                                                       \
    }

SYSCALL_ABSENT("There are no mounts or namespaces. These give `EPERM`, as in Docker.", mount, umount2,
               pivot_root, setns);
REFUSED(mount)
REFUSED(umount2)
REFUSED(pivot_root)
REFUSED(setns)

SYSCALL_ABSENT("The machine cannot be administered. These give `EPERM`, as in Docker.", sethostname,
               setdomainname, reboot, swapon, swapoff, acct, syslog, vhangup, iopl, ioperm);
REFUSED(sethostname)
REFUSED(setdomainname)
REFUSED(reboot)
REFUSED(swapon)
REFUSED(swapoff)
REFUSED(acct)
REFUSED(syslog)
REFUSED(vhangup)
REFUSED(iopl)
REFUSED(ioperm)

SYSCALL_ABSENT("The clock is the host's. These give `EPERM`, as in Docker.", clock_settime, settimeofday);
REFUSED(clock_settime)
REFUSED(settimeofday)

SYSCALL_ABSENT("There are no mounts or quotas.", open_tree, move_mount, fsopen, fsconfig, fsmount, fspick,
               mount_setattr, quotactl);
SYSCALL_ABSENT("A file has no handle.", name_to_handle_at, open_by_handle_at);
SYSCALL_ABSENT("Files are watched only with inotify.", fanotify_init, fanotify_mark);
SYSCALL_ABSENT(
    "There is no asynchronous I/O in the kernel. The C libraries' `aio_read` and libuv use threads instead.",
    io_setup, io_destroy, io_getevents, io_pgetevents, io_submit, io_cancel, io_uring_setup, io_uring_enter,
    io_uring_register);
SYSCALL_ABSENT("Nothing can be traced or measured, so debuggers, `strace` and LeakSanitizer do not work.",
               ptrace, perf_event_open, bpf, kcmp);
SYSCALL_ABSENT("A program cannot confine itself further. The VM is the boundary.", seccomp,
               landlock_create_ruleset, landlock_add_rule, landlock_restrict_self, memfd_secret, pkey_alloc,
               pkey_free);
SYSCALL_ABSENT("There is no key ring.", add_key, request_key, keyctl);
SYSCALL_ABSENT("There is one node of memory.", mbind, set_mempolicy, get_mempolicy, set_mempolicy_home_node,
               migrate_pages, move_pages);
SYSCALL_ABSENT("A program cannot take part in paging.", userfaultfd, process_madvise, process_mrelease,
               remap_file_pages, cachestat);
SYSCALL_ABSENT("The kernel loads no code.", init_module, finit_module, delete_module, kexec_load,
               kexec_file_load);
SYSCALL_ABSENT("There are no segments for 32-bit code.", modify_ldt, set_thread_area, get_thread_area);
SYSCALL_ABSENT("An interrupted call is simply made again.", restart_syscall);
SYSCALL_ABSENT("Newer calls have replaced these.", ustat, sysfs, uselib);
SYSCALL_ABSENT("Linux no longer has these either, or never did.", _sysctl, create_module, get_kernel_syms,
               query_module, nfsservctl, getpmsg, putpmsg, afs_syscall, tuxcall, security, lookup_dcookie,
               epoll_ctl_old, epoll_wait_old, vserver);
