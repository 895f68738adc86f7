/*
 * Linked over the monitor's own objects with --wrap, this makes a monitor for tests that does one wrong
 * thing, named by $SABOTAGE: it leaves out a step of the reset, tries something from inside the jail, or
 * meets a fault of the host's kernel.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "jail/jail.h"
#include "monitor/disk.h"
#include "monitor/hot_set.h"
#include "monitor/job.h"
#include "monitor/kick.h"
#include "monitor/peer.h"
#include "monitor/stub.h"
#include "monitor/vm.h"

#define WRAP(name) typeof(name) __real_##name, __wrap_##name

static bool has_run;

static bool is_chosen(const char *name)
{
    const char *chosen = getenv("SABOTAGE");
    return chosen && strcmp(chosen, name) == 0;
}

#define OMITTABLE(name, parameters, ...)                                                                     \
    WRAP(name);                                                                                              \
    void __wrap_##name parameters                                                                            \
    {                                                                                                        \
        if (!has_run || !is_chosen(#name))                                                                   \
            __real_##name(__VA_ARGS__);                                                                      \
    }

// clang-format off
OMITTABLE(memory_shrink, (void))
OMITTABLE(vm_load_device, (const struct vsock *state), state)
OMITTABLE(vcpu_clear_selectors, (void))
OMITTABLE(vcpu_load_vectors, (const struct vcpu_state *state), state)
OMITTABLE(vcpu_load_msrs, (const struct vcpu_state *state), state)
OMITTABLE(vcpu_load_debug, (const struct vcpu_state *state), state)
OMITTABLE(vcpu_load_core, (const struct vcpu_state *state), state)
OMITTABLE(stub_refresh_tables, (const struct vcpu_state *state, const uint32_t *tables, uint64_t count),
          state, tables, count)
WRAP(hot_set_restore);
// clang-format on

const uint64_t *__wrap_hot_set_restore(const struct snapshot *template, const uint64_t *written)
{
    return is_chosen("hot_set_restore") ? NULL : __real_hot_set_restore(template, written);
}

/* Forgets the device's writes, but not those to the shared page, which every job would show. */
WRAP(memory_written);
const uint64_t *__wrap_memory_written(void)
{
    if (is_chosen("device_writes")) {
        memset(vm.ram.by_device, 0, ram_bitmap_words(vm.ram.base_size) * sizeof(uint64_t));
        vm_shared_page();
    }
    return __real_memory_written();
}

WRAP(jail_seal);
void __wrap_jail_seal(void)
{
    if (!is_chosen("open without seccomp"))
        __real_jail_seal();
}

/*
 * Turns KVM's answer into the one that it gives in the uncompacted format, where a changed MXCSR does not
 * mark the SSE part as in use. Bochs marks it in both formats, so the Intel lane cannot show this.
 */
static void answer_as_uncompacted(struct xsave *state)
{
    const uint64_t sse = 2, avx = 4;
    static const uint8_t zeros[sizeof(state->xmm_registers)];
    if (memcmp(state->xmm_registers, zeros, sizeof(zeros)) == 0)
        state->parts_in_use &= ~sse;
    if (!(state->parts_in_use & (sse | avx)))
        state->mxcsr = 0x1f80;
}

/*
 * Stands in for the kernels on which a signal during a VM's first KVM_RUN makes all its runs fail with
 * ENOMEM. A signal always comes once the monitor has its own. "signal" also sends one to the first VM, and
 * "no memory" makes every VM fail.
 */
static bool has_signals;

WRAP(kick_init);
void __wrap_kick_init(void)
{
    has_signals = true;
    __real_kick_init();
}

WRAP(ioctl);
int __wrap_ioctl(int fd, unsigned long request, ...)
{
    static int vm_count, run_count;
    static bool is_spoilt;
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);

    if (request == KVM_CREATE_VM) {
        vm_count++;
        run_count = 0;
    }
    if (request == KVM_RUN && !run_count++)
        is_spoilt = is_chosen("no memory") || (is_chosen("signal") && (vm_count == 1 || has_signals));
    if (request == KVM_RUN && is_spoilt) {
        errno = ENOMEM;
        return -1;
    }
    int result = __real_ioctl(fd, request, argument);
    if (request == KVM_GET_XSAVE && is_chosen("uncompacted"))
        answer_as_uncompacted(argument);
    return result;
}

static long getpid_by_32_bit_gate(void)
{
    long number = 20;
    __asm__ volatile("int $0x80" : "+a"(number) : : "memory");
    return number;
}

/* Each would be harmless if it were allowed. The last is, which shows that the others are tried. */
static void try_the_jail(void)
{
    char *const nothing[] = {NULL};
    long result;
    if (is_chosen("open") || is_chosen("open without seccomp"))
        result = open("/", O_RDONLY);
    else if (is_chosen("socket"))
        result = socket(AF_INET, SOCK_STREAM, 0);
    else if (is_chosen("execve"))
        result = syscall(SYS_execve, "", nothing, nothing);
    else if (is_chosen("fork"))
        result = syscall(SYS_fork);
    else if (is_chosen("kill"))
        result = syscall(SYS_kill, INT32_MAX, 0);
    else if (is_chosen("ioctl"))
        result = ioctl(vm.fd, KVM_CREATE_VCPU, 1);
    else if (is_chosen("executable memory"))
        result = (long)mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    else if (is_chosen("32-bit call"))
        result = getpid_by_32_bit_gate();
    else if (is_chosen("reserve past the end"))
        result = fallocate(LINK_FD_DISK, FALLOC_FL_KEEP_SIZE, disk.limit, 1);
    else if (is_chosen("reserve in another file"))
        result = fallocate(LINK_FD_SOCKET, 0, 0, 1);
    else if (is_chosen("enlarge the disk"))
        result = fallocate(LINK_FD_DISK, 0, disk.limit, 1);
    else if (is_chosen("allowed call"))
        result = close(-1);
    else
        return;
    peer_fault("survived: %s", result < 0 ? strerrorname_np(errno) : "done");
}

WRAP(job_run);
bool __wrap_job_run(const struct job_setting *setting, const struct link_begin *begin)
{
    try_the_jail();
    has_run = true;
    return __real_job_run(setting, begin);
}
