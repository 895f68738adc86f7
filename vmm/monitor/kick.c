/*
 * The monitor has one thread, which cannot watch the socket or the clock while it runs the guest, so signals
 * do the watching. A signal ends KVM_RUN. Its handler also sets immediate_exit, in case the signal came just
 * before KVM_RUN began. The timer is never cancelled, and is set again only to bring it forward, so that a
 * series of short jobs shares one system call for it.
 */
#include "kick.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "clock.h"
#include "disk.h"
#include "peer.h"
#include "vm.h"

static timer_t timer;
static uint64_t timer_deadline_ns;

static void on_kick(int signal, siginfo_t *cause, void *context)
{
    (void)cause, (void)context;
    if (signal == SIGIO)
        peer_notice();
    vm.run->immediate_exit = 1;
}

static void on_bus_error(int signal, siginfo_t *cause, void *context)
{
    (void)signal, (void)context;
    if ((uintptr_t)cause->si_addr - (uintptr_t)disk.host < disk.limit)
        disk_fail();
    peer_fault("a snapshot or an image was cut short, or could not be read, while it was in use");
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_RESTART | SA_SIGINFO};
    peer_must(sigaction(signal, &action, NULL), "handle a signal");
}

void kick_init(void)
{
    sigset_t none;
    sigemptyset(&none);
    handle(SIGIO, on_kick);
    handle(SIGALRM, on_kick);
    handle(SIGBUS, on_bus_error);
    peer_must(sigprocmask(SIG_SETMASK, &none, NULL), "unblock signals");

    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM};
    peer_must(timer_create(CLOCK_MONOTONIC, &event, &timer), "create a timer");
    peer_must(fcntl(LINK_FD_SOCKET, F_SETOWN, getpid()), "own the socket");
    peer_must(fcntl(LINK_FD_SOCKET, F_SETFL, O_ASYNC), "watch the socket");
    peer_notice();
}

void kick_clear(void)
{
    vm.run->immediate_exit = 0;
    atomic_signal_fence(memory_order_seq_cst);
}

void kick_by(uint64_t deadline_ns, uint64_t now_ns)
{
    if (timer_deadline_ns > now_ns && timer_deadline_ns <= deadline_ns)
        return;
    timer_deadline_ns = deadline_ns;
    struct itimerspec setting = {.it_value = clock_timespec(deadline_ns)};
    peer_must(timer_settime(timer, TIMER_ABSTIME, &setting, NULL), "set the timer");
}
