/* Signals, and the timers that send them. */
#include "scenario.h"

#include <fenv.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <time.h>
#include <ucontext.h>

#define STACK_AUTODISARM (1U << 31)

SCENARIO(signalfds)
{
    struct signalfd_siginfo records[4];
    sigset_t set = block(SIGRTMIN);
    int file = signalfd(-1, &set, SFD_NONBLOCK), epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    SEE(epoll_ctl(epoll, EPOLL_CTL_ADD, file, &event)), SEE(epoll_wait(epoll, &event, 1, 0));
    SEE(read(file, records, sizeof records)), SEE(read(file, records, 1)), SEE(signalfd(epoll, &set, 0));
    sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = 7});
    kill(getpid(), SIGRTMIN);
    SEE(epoll_wait(epoll, &event, 1, 0)), SEE(read(file, records, sizeof records));
    SEE(records[0].ssi_int), SEE(records[0].ssi_code == SI_QUEUE),
        SEE(records[1].ssi_pid == (unsigned)getpid());

    set = block(SIGCHLD);
    SEE(signalfd(file, &set, 0) == file);
    if (!fork())
        _exit(9);
    SEE(epoll_wait(epoll, &event, 1, -1)), SEE(read(file, records, sizeof records));
    SEE(records->ssi_signo), SEE(records->ssi_code), SEE(records->ssi_status);
}

SCENARIO(queued_signals)
{
    siginfo_t details = {.si_code = SI_USER};
    sigset_t set = block(SIGRTMIN);
    SEE(pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){.sival_int = 3}));
    SEE(syscall(SYS_rt_sigqueueinfo, getppid(), 0, &details));
    SEE(sigwaitinfo(&set, &details) == SIGRTMIN), SEE(details.si_int);
    SEE(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}));
    SEE(sigqueue(getpid(), SIGRTMIN, (union sigval){0})), SEE(kill(getpid(), SIGRTMIN));
    SEE(sigwaitinfo(&set, NULL) == SIGRTMIN);
}

SCENARIO(a_timer_queues_one_signal)
{
    timer_t timer;
    siginfo_t details;
    sigset_t set = block(SIGRTMIN);
    struct sigevent event = {.sigev_signo = SIGRTMIN, .sigev_value.sival_int = 4};
    int count = 0;
    while (count < 100 && !timer_create(CLOCK_MONOTONIC, &event, &timer))
        count++;
    SEE(count), SEE(timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1}}, NULL));
    for (int step = 0; step < 10; step++)
        usleep(2000);
    SEE(sigwaitinfo(&set, &details) == SIGRTMIN), SEE(details.si_int), SEE(details.si_overrun >= 10);
    SEE(timer_delete(timer)), SEE(timer_getoverrun(timer));
}

static void *spin_for_a_while(void *unused)
{
    struct timespec used = {0};
    while (used.tv_nsec < 60000000)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return unused;
}

SCENARIO(a_thread_timer_counts_only_its_thread)
{
    timer_t timer;
    pthread_t thread;
    sigset_t pending = block(SIGALRM);
    SEE(timer_create(CLOCK_THREAD_CPUTIME_ID, NULL, &timer));
    SEE(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 50000000}, NULL));
    pthread_create(&thread, NULL, spin_for_a_while, NULL);
    pthread_join(thread, NULL);
    sigpending(&pending), SEE(sigismember(&pending, SIGALRM));
    while (!sigismember(&pending, SIGALRM))
        sigpending(&pending);
}

/* If each stop began the wait anew, it would never end. */
SCENARIO(waits_keep_their_deadlines_across_stops)
{
    pid_t child = fork();
    if (!child)
        _exit(poll(NULL, 0, 100) || usleep(100000));
    int status;
    do {
        usleep(2000);
        kill(child, SIGSTOP);
        waitpid(child, &status, WUNTRACED);
    } while (WIFSTOPPED(status) && !kill(child, SIGCONT));
    SEE(status);
}

static sigjmp_buf recovery;

static void describe_fault(int signal, siginfo_t *details, void *context)
{
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    stack_t stack;
    sigaltstack(NULL, &stack);
    printf("signal %d, code %d, trap %lld, stack %x\n", signal, details->si_code, registers[REG_TRAPNO],
           stack.ss_flags);
    if (signal == SIGSEGV)
        SEE(registers[REG_ERR] & 2), SEE(registers[REG_CR2]);
    siglongjmp(recovery, 1);
}

SCENARIO(faults_are_described)
{
    static char stack[65536];
    volatile double zero = 0;
    char *volatile nowhere = (char *)4100;
    struct sigaction action = {.sa_sigaction = describe_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, NULL), sigaction(SIGFPE, &action, NULL);
    SEE(sigaltstack(&(stack_t){stack, 8, sizeof stack}, NULL));
    SEE(sigaltstack(&(stack_t){stack, (int)STACK_AUTODISARM, sizeof stack}, NULL));
    if (!sigsetjmp(recovery, 1))
        *nowhere = 1;
    feenableexcept(FE_DIVBYZERO);
    if (!sigsetjmp(recovery, 1))
        printf("%f\n", 1 / zero);
}

static void spoil_vector_state(int signal, siginfo_t *details, void *context)
{
    (void)signal, (void)details;
    ((ucontext_t *)context)->uc_mcontext.fpregs->mxcsr |= 1U << 31;
}

/* Linux kills the process, and Mayfly drops the bit. Either way the kernel goes on. */
SCENARIO(a_spoilt_signal_frame_harms_no_one_else)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = spoil_vector_state, .sa_flags = SA_SIGINFO}, NULL);
    if (!fork())
        _exit(raise(SIGUSR1));
    SEE(wait(NULL) > 0);
}
