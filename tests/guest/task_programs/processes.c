/* Making, running and reaping processes. */
#include "scenario.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <poll.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/rseq.h>
#include <sys/uio.h>
#include <time.h>

#define PAGE 4096L

SCENARIO(clone3_and_pidfds)
{
    int pidfd = -1;
    struct clone_args request = {.flags = CLONE_PIDFD, .pidfd = (uintptr_t)&pidfd, .exit_signal = SIGCHLD};
    SEE(syscall(SYS_clone3, &request, 8)), SEE(syscall(SYS_clone3, &request, 2 * PAGE));
    SEE(syscall(SYS_clone3, &(struct clone_args){.stack_size = PAGE}, sizeof request));
    if (!syscall(SYS_clone3, &request, sizeof request))
        _exit(pause());
    struct pollfd entry = {pidfd, POLLIN, 0};
    siginfo_t details;
    SEE(poll(&entry, 1, 0)), SEE(fcntl(pidfd, F_GETFD)), SEE(fcntl(pidfd, F_SETFL, O_NONBLOCK));
    SEE(waitid(P_PIDFD, pidfd, &details, WEXITED));
    SEE(write(syscall(SYS_pidfd_getfd, pidfd, 1, 0), "borrowed\n", 9));
    SEE(syscall(SYS_pidfd_send_signal, pidfd, SIGTERM, NULL, 0)), SEE(poll(&entry, 1, -1));
    SEE(waitid(P_PIDFD, pidfd, &details, WEXITED)), SEE(details.si_status);
    SEE(syscall(SYS_pidfd_send_signal, pidfd, SIGTERM, NULL, 0));
    SEE(syscall(SYS_pidfd_send_signal, open("/proc/self", O_RDONLY), 0, NULL, 0));
}

SCENARIO(odd_clones)
{
    pid_t quiet = syscall(SYS_clone, 0, 0, 0, 0, 0), *sibling = shared_page(), self = getpid();
    if (!quiet)
        _exit(3);
    SEE(wait(NULL)), report_end(quiet);
    IN_CHILD
    {
        pid_t id = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
        if (!id)
            _exit(getppid() == self);
        *sibling = id;
    }
    report_end(*sibling);
    SEE(unshare(CLONE_FILES | CLONE_FS)), SEE(unshare(1));
}

SCENARIO(a_subreaper_adopts_orphans)
{
    pid_t *orphan = shared_page(), self = getpid();
    SEE(prctl(PR_SET_CHILD_SUBREAPER, 1));
    IN_CHILD
    {
        pid_t id = fork();
        while (!id && getppid() != self)
            sched_yield();
        if (!id)
            _exit(5);
        *orphan = id;
    }
    report_end(*orphan);
}

SCENARIO(a_stopped_group_is_hung_up_when_orphaned)
{
    pid_t *job = shared_page();
    SEE(prctl(PR_SET_CHILD_SUBREAPER, 1));
    IN_CHILD
    {
        setsid();
        SEE(raise(SIGTSTP));
        pid_t id = fork();
        if (!id)
            _exit(setpgid(0, 0) || raise(SIGTSTP));
        SEE(waitpid(*job = id, NULL, WUNTRACED) == id);
    }
    report_end(*job);
}

SCENARIO(reaching_into_a_child)
{
    char *memory = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
         copy[8] = "";
    memcpy(memory + PAGE - 2, "abc", 4);
    munmap(memory + 2 * PAGE, PAGE);
    sigset_t set = block(SIGUSR1);
    pid_t child = fork();
    if (!child)
        _exit(sigwaitinfo(&set, NULL) + puts(memory + PAGE - 2) < 0);
    struct iovec local = {copy, 4}, remote = {memory + PAGE - 2, 4}, edge = {memory + 2 * PAGE - 1, 4};
    SEE(process_vm_readv(child, &local, 1, &remote, 1, 0)), puts(copy);
    SEE(process_vm_writev(child, (struct iovec[]){{"x", 1}, {"yz", 2}}, 2, &remote, 1, 0));
    SEE(process_vm_readv(child, &local, 1, &edge, 1, 0));
    SEE(process_vm_readv(child, &local, 1, &(struct iovec){NULL, 1}, 1, 0));
    kill(child, SIGUSR1), report_end(child), puts(memory + PAGE - 2);
}

ROLE(count_arguments)
{
    size_t size = 0;
    for (char **word = arguments; *word; word++)
        size += strlen(*word);
    printf("%zu bytes for %s on %s\n", size, (char *)getauxval(AT_EXECFN), (char *)getauxval(AT_PLATFORM));
}

static void run_with(rlim_t stack_size, int count, size_t length)
{
    static char text[140000], *words[100] = {"self", "count_arguments"};
    IN_CHILD
    {
        memset(text, 'x', length);
        for (int index = 0; index < count; index++)
            words[2 + index] = text;
        SEE(setrlimit(RLIMIT_STACK, &(struct rlimit){stack_size, stack_size}));
        SEE(execve("/proc/self/exe", words, (char *[]){NULL}));
    }
}

SCENARIO(long_arguments)
{
    run_with(8 << 20, 1, 131071), run_with(8 << 20, 1, 131072);
    run_with(8 << 20, 20, 104000), run_with(8 << 20, 20, 105000);
    run_with(64 << 20, 60, 104000), run_with(64 << 20, 60, 105000);
    run_with(1 << 20, 3, 100000);
}

SCENARIO(executing_at)
{
    char *words[] = {"self", "none", NULL};
    SEE(symlink("/proc/self/exe", "link")),
        SEE(execveat(AT_FDCWD, "link", words, words + 2, AT_SYMLINK_NOFOLLOW));
    SEE(execveat(99, "link", words, words + 2, 0)), SEE(execveat(AT_FDCWD, "link", words, words + 2, 1));
    IN_CHILD SEE(fexecve(open("link", O_RDONLY | O_CLOEXEC), words, words + 2));
}

static int run_code_at_depth(int depth)
{
    volatile unsigned char code[1 << 20] = {0xb8, 42, 0, 0, 0, 0xc3}; /* mov $42, %eax; ret */
    return (depth ? run_code_at_depth(depth - 1) : ((int (*)(void))(uintptr_t)code)()) + code[2];
}

ROLE(run_code_on_the_stack)
{
    SEE(run_code_at_depth(5));
}

SCENARIO(executable_stacks)
{
    IN_CHILD run_code_on_the_stack();
    IN_CHILD execl("./with_executable_stack", "other", "run_code_on_the_stack", NULL);
    char *page = (char *)((uintptr_t)__builtin_frame_address(0) & -PAGE);
    SEE(mprotect(shared_page(), PAGE, PROT_READ | PROT_GROWSDOWN));
    SEE(mprotect(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN));
    run_code_on_the_stack();
}

SCENARIO(memory_across_a_fork)
{
    char *memory =
        mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    SEE((uintptr_t)memory >> 31);
    memset(memory, 7, 3 * PAGE);
    SEE(madvise(memory + PAGE, PAGE, MADV_WIPEONFORK)), SEE(madvise(memory + 2 * PAGE, PAGE, MADV_DONTFORK));
    SEE(madvise(shared_page(), PAGE, MADV_WIPEONFORK)), SEE(madvise(shared_page(), PAGE, MADV_FREE));
    IN_CHILD SEE(memory[0]), SEE(memory[PAGE]), SEE(memory[2 * PAGE]);
    SEE(madvise(memory + 2 * PAGE, PAGE, MADV_DOFORK));
    IN_CHILD SEE(memory[2 * PAGE]);
    SEE(mincore(NULL, 0, NULL));
    SEE(memory[PAGE]), SEE(mlockall(0)), SEE(munlockall()), SEE(msync(memory, PAGE, MS_SYNC | MS_ASYNC));

    struct rusage usage;
    IN_CHILD memset(mmap(NULL, 64 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1,
                    64 << 20);
    getrusage(RUSAGE_CHILDREN, &usage), SEE((usage.ru_maxrss + (16 << 10)) / (32 << 10));
}

SCENARIO(scheduling_settings)
{
    struct sched_param none = {0}, some = {5};
    SEE(sched_setscheduler(0, SCHED_BATCH, &some)), SEE(sched_setscheduler(0, SCHED_BATCH, &none));
    SEE(sched_setscheduler(0, 4, &none)), SEE(sched_setparam(0, &none)),
        SEE(setpriority(PRIO_PROCESS, 0, 19));
    SEE(syscall(SYS_ioprio_set, 1, 0, 2 << 13 | 5)), SEE(prctl(PR_SET_TIMERSLACK, 1234));
    personality(ADDR_NO_RANDOMIZE);
    IN_CHILD
    {
        SEE(sched_getscheduler(0)), SEE(getpriority(PRIO_PROCESS, 0)), SEE(syscall(SYS_ioprio_get, 1, 0));
        SEE(prctl(PR_GET_TIMERSLACK)), SEE(personality(UINT32_MAX)), SEE(sched_getcpu() >= 0);
    }
}

/* The sequence is an endless loop, so only its abort lets the scenario end. */
static void spin_in_a_sequence(void)
{
    struct rseq *area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
    static struct rseq_cs section;
    __asm__ volatile(
        "lea 1f(%%rip), %%rax; mov %%rax, %[start]; lea 2f(%%rip), %%rax; mov %%rax, %[abort];"
        "movq $(2f - 1f - 4), %[length]; 1: mov %[section], %[link]; 3: jmp 3b; .long %c[signature]; 2:"
        : [start] "=m"(section.start_ip), [abort] "=m"(section.abort_ip),
          [length] "=m"(section.post_commit_offset), [link] "=m"(area->rseq_cs)
        : [section] "r"(&section), [signature] "i"(RSEQ_SIG)
        : "rax", "memory");
}

static void do_nothing(int signal)
{
    (void)signal;
}

SCENARIO(a_restartable_sequence_is_aborted)
{
    SEE(__rseq_size > 0);
    signal(SIGALRM, do_nothing);
    ualarm(1000, 1000);
    spin_in_a_sequence();
    puts("aborted");
}

SCENARIO(the_vdso_tells_the_time)
{
    struct timespec before, between, after;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &before);
    SEE(getauxval(AT_SYSINFO_EHDR) != 0), SEE(clock_gettime(CLOCK_MONOTONIC, &between));
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &after);
    SEE(before.tv_sec <= between.tv_sec && between.tv_sec <= after.tv_sec), SEE(clock_gettime(99, &between));
}

static int read_the_clock_for_ever(void *has_begun)
{
    for (struct timespec now; !clock_gettime(CLOCK_MONOTONIC, &now);)
        *(volatile bool *)has_begun = true;
    return 0;
}

/* In some rounds the thread is waiting for its turn inside the vDSO, which then has no stack to return by. */
SCENARIO(a_thread_loses_its_stack_while_it_reads_the_clock)
{
    int faults = 0;
    for (int round = 0; round < 20; round++) {
        pid_t child = fork();
        if (!child) {
            static volatile bool has_begun;
            char *stack = mmap(NULL, 16 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            setrlimit(RLIMIT_CORE, &(struct rlimit){0});
            int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
            if (clone(read_the_clock_for_ever, stack + 16 * PAGE, flags, (void *)&has_begun) < 0)
                _exit(1);
            while (!has_begun)
                usleep(1000);
            munmap(stack, 16 * PAGE);
            pause();
        }
        int status;
        faults += waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV;
    }
    SEE(faults);
}

/* glibc's malloc turns to brk when mmap refuses. */
SCENARIO(the_address_limit_holds_for_the_heap)
{
    SEE(setrlimit(RLIMIT_AS, &(struct rlimit){64 << 20, 64 << 20}));
    void *large = malloc(128 << 20), *small = malloc(1 << 20);
    SEE(large != NULL), SEE(sbrk(128 << 20)), SEE(small != NULL);
    free(large), free(small);
}

SCENARIO(process_1_can_be_asked_about)
{
    SEE(getpgid(1) >= 0), SEE(getsid(1) >= 0);
    SEE(syscall(SYS_capget, (int[]){0x20080522, 1}, (int[6]){0})); /* the third version of its header */
}
