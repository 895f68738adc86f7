/* Acting on signals: masks, dispositions, and the frames that handlers run on. */
#include "arch/cpu.h"
#include "memory/space.h"
#include "task/process.h"
#include "task/scheduler.h"
#include "task/signal.h"

#include <sys/ucontext.h>
#include <sys/wait.h>

#define RED_ZONE 128
#define SYSCALL_INSTRUCTION_SIZE 2
#define STATUS_FLAGS 0xdd5 /* the arithmetic flags, TF and DF */
#define SIGNAL_STACK_MIN 2048
#define SIGNAL_STACK_AUTODISARM (1U << 31)

/* What a handler finds at its stack pointer; the vector registers lie above it. */
struct handler_frame {
    uintptr_t restorer;
    uint64_t context_flags, context_link;
    stack_t stack;
    mcontext_t registers;
    signal_set_t mask[16];
    siginfo_t details;
};

_Static_assert(offsetof(struct frame, rcx) == REG_RCX * sizeof(greg_t), "a frame starts as gregs does");

static void signal_set_mask(signal_set_t mask)
{
    current->signal_mask = mask & ~SIGNALS_UNBLOCKABLE;
    signal_recheck(current);
    if (current->process->signals.set & current->signal_mask)
        signal_hand_over(current->process);
}

int signal_mask_during_call(const signal_set_t *user_mask, size_t size)
{
    signal_set_t mask;
    if (!user_mask)
        return 0;
    if (size != sizeof mask)
        return -EINVAL;
    if (user_copy(&mask, user_mask, sizeof mask))
        return -EFAULT;
    current->saved_mask = current->signal_mask;
    current->restore_mask = true;
    signal_set_mask(mask);
    return 0;
}

void signal_forget_handlers(struct process *process)
{
    for (struct signal_action *action = process->actions; action < process->actions + SIGNAL_COUNT; action++)
        *action =
            (struct signal_action){.handler = action->handler == (uintptr_t)SIG_IGN ? action->handler : 0};
}

static bool on_signal_stack(uintptr_t stack_pointer)
{
    return !(current->signal_stack.ss_flags & SIGNAL_STACK_AUTODISARM) &&
           stack_pointer - (uintptr_t)current->signal_stack.ss_sp - 1 < current->signal_stack.ss_size;
}

static int set_signal_stack(stack_t stack, uintptr_t stack_pointer)
{
    unsigned mode = stack.ss_flags & ~SIGNAL_STACK_AUTODISARM;
    if (on_signal_stack(stack_pointer))
        return -EPERM;
    if (mode > SS_DISABLE)
        return -EINVAL;
    if (mode != SS_DISABLE && stack.ss_size < SIGNAL_STACK_MIN)
        return -ENOMEM;
    stack.ss_flags &= SIGNAL_STACK_AUTODISARM;
    current->signal_stack = mode == SS_DISABLE ? (stack_t){.ss_flags = SS_DISABLE} : stack;
    return 0;
}

static int enter_handler(struct frame *frame, const struct signal_action *action, const siginfo_t *details)
{
    if (current->sequence)
        sequence_abort(frame);
    uintptr_t top = frame->rsp - RED_ZONE;
    if (action->flags & SA_ONSTACK && current->signal_stack.ss_size && !on_signal_stack(frame->rsp))
        top = (uintptr_t)current->signal_stack.ss_sp + current->signal_stack.ss_size;
    uintptr_t vectors = ROUND_DOWN(top - vector_state_size(), 64);
    struct handler_frame *user_frame = (void *)(ROUND_DOWN(vectors - sizeof *user_frame, 16) - 8);

    struct handler_frame saved = {
        .restorer = action->restorer,
        .stack = current->signal_stack,
        .registers.fpregs = (void *)vectors,
        .mask = {current->restore_mask ? current->saved_mask : current->signal_mask},
        .details = *details,
    };
    memcpy(saved.registers.gregs, frame, offsetof(struct frame, rip));
    saved.registers.gregs[REG_RSP] = frame->rsp;
    saved.registers.gregs[REG_RIP] = frame->rip;
    saved.registers.gregs[REG_EFL] = frame->rflags;
    saved.registers.gregs[REG_CSGSFS] = MACHINE_RING3_CODE;
    saved.registers.gregs[REG_TRAPNO] = current->last_trap.vector;
    saved.registers.gregs[REG_ERR] = current->last_trap.error;
    saved.registers.gregs[REG_CR2] = current->last_trap.address;
    bool overflows = on_signal_stack(top) && !on_signal_stack((uintptr_t)user_frame);
    if (overflows || top > USER_END || action->handler >= USER_END ||
        vector_state_to_user(&current->context, (void *)vectors) ||
        user_copy(user_frame, &saved, sizeof saved))
        return -EFAULT;

    vector_state_reset();
    frame->rdi = details->si_signo;
    frame->rsi = (uintptr_t)&user_frame->details;
    frame->rdx = (uintptr_t)&user_frame->context_flags;
    frame->rax = 0;
    frame->rip = action->handler;
    frame->rsp = (uintptr_t)user_frame;
    frame->rflags = USER_FLAGS;
    current->restore_mask = false;
    current->unfinished_deadline_ns = 0;
    if (current->signal_stack.ss_flags & SIGNAL_STACK_AUTODISARM)
        current->signal_stack = (stack_t){.ss_flags = SS_DISABLE};
    signal_set_mask(current->signal_mask | action->mask |
                    (action->flags & SA_NODEFER ? 0 : SIGNAL_BIT(details->si_signo)));
    return 0;
}

SYSCALL_PARTIAL("A frame with reserved bits in its vector state is mended, where Linux kills the process.",
                rt_sigreturn);

SYSCALL(rt_sigreturn, void)
{
    struct frame *frame = context_frame(&current->context);
    struct handler_frame saved;
    if (user_copy(&saved, (void *)(frame->rsp - sizeof saved.restorer), sizeof saved) ||
        (uintptr_t)saved.registers.gregs[REG_RIP] >= USER_END ||
        (saved.registers.fpregs && vector_state_from_user(&current->context, saved.registers.fpregs)))
        process_exit(SIGSEGV);

    memcpy(frame, saved.registers.gregs, offsetof(struct frame, rip));
    frame->rsp = saved.registers.gregs[REG_RSP];
    frame->rip = saved.registers.gregs[REG_RIP];
    frame->rflags = (saved.registers.gregs[REG_EFL] & STATUS_FLAGS) | USER_FLAGS;
    signal_set_mask(saved.mask[0]);
    set_signal_stack(saved.stack, frame->rsp);
    return frame->rax;
}

/*
 * Makes a system call that a signal interrupted either start again or fail with EINTR. `action` is the
 * handler that is about to run, if there is one.
 */
static void settle_syscall(struct frame *frame, long syscall, const struct signal_action *action)
{
    long result = frame->rax;
    if (syscall == NO_SYSCALL || !is_interruption(result))
        return;
    if (action && result != -EINTERRUPTED_UNSEEN &&
        (result == -EINTERRUPTED_SLEEP || !(action->flags & SA_RESTART))) {
        frame->rax = -EINTR;
    } else {
        frame->rax = syscall;
        frame->rip -= SYSCALL_INSTRUCTION_SIZE;
    }
}

static void stop_process(struct process *process, int signal)
{
    process->stopped = true;
    process_notify_parent(process, W_STOPCODE(signal));
    list_for_each (task, &process->tasks, struct task, link)
        task->interrupted = true;
}

bool signal_deliver(struct frame *frame, long syscall)
{
    struct process *process = current->process;
    bool redirected = false;

    while (current->interrupted) {
        while (process->stopped && !current->killed)
            wait_uninterrupted(&process->changed, NO_DEADLINE);
        if (current->killed)
            task_exit(0);

        siginfo_t details;
        int signal = signal_take(~current->signal_mask, &details);
        signal_recheck(current);
        if (!signal || signal_is_ignored(process, signal))
            continue;

        struct signal_action action = process->actions[signal - 1];
        if (action.handler == (uintptr_t)SIG_DFL && SIGNAL_BIT(signal) & SIGNALS_STOPPING) {
            /* No shell could continue an orphaned group. */
            if (signal == SIGSTOP || !process_group_is_orphaned(process->group_id))
                stop_process(process, signal);
            continue;
        }
        if (action.handler == (uintptr_t)SIG_DFL)
            process_exit(signal);
        if (action.flags & SA_RESETHAND)
            process->actions[signal - 1].handler = (uintptr_t)SIG_DFL;
        settle_syscall(frame, syscall, &action);
        syscall = NO_SYSCALL;
        redirected = true;
        if (!enter_handler(frame, &action, &details))
            continue;
        if (signal == SIGSEGV)
            process_exit(SIGSEGV);
        signal_fault(SIGSEGV, SI_KERNEL, 0);
    }

    settle_syscall(frame, syscall, NULL);
    if (current->restore_mask) {
        current->restore_mask = false;
        signal_set_mask(current->saved_mask);
        return signal_deliver(frame, NO_SYSCALL);
    }
    return redirected;
}

SYSCALL(rt_sigaction, int signal, const struct signal_action *user_new, struct signal_action *user_old,
        size_t mask_size)
{
    struct process *process = current->process;
    if (signal < 1 || signal > SIGNAL_COUNT || mask_size != sizeof(signal_set_t) ||
        (user_new && SIGNAL_BIT(signal) & SIGNALS_UNBLOCKABLE))
        return -EINVAL;
    struct signal_action new, old = process->actions[signal - 1];
    if (user_new) {
        if (user_copy(&new, user_new, sizeof new))
            return -EFAULT;
        process->actions[signal - 1] = new;
        if (signal_is_ignored(process, signal))
            signal_discard(process, SIGNAL_BIT(signal));
    }
    return user_old ? user_copy(user_old, &old, sizeof old) : 0;
}

SYSCALL(rt_sigprocmask, int how, const signal_set_t *user_new, signal_set_t *user_old, size_t size)
{
    signal_set_t new, old = current->signal_mask;
    if (size != sizeof new || (user_new && (unsigned)how > SIG_SETMASK))
        return -EINVAL;
    if (user_new) {
        if (user_copy(&new, user_new, sizeof new))
            return -EFAULT;
        signal_set_mask(how == SIG_BLOCK ? old | new : how == SIG_UNBLOCK ? old & ~new : new);
    }
    return user_old ? user_copy(user_old, &old, sizeof old) : 0;
}

SYSCALL(pause, void)
{
    while (!wait_on(NULL, NO_DEADLINE))
        ;
    return -EINTERRUPTED_SLEEP;
}

SYSCALL(rt_sigsuspend, const signal_set_t *user_mask, size_t size)
{
    int error = user_mask ? signal_mask_during_call(user_mask, size) : -EFAULT;
    return error ? error : sys_pause();
}

SYSCALL(sigaltstack, const stack_t *user_new, stack_t *user_old)
{
    uintptr_t stack_pointer = context_frame(&current->context)->rsp;
    stack_t new, old = current->signal_stack;
    old.ss_flags |= on_signal_stack(stack_pointer) ? SS_ONSTACK : 0;
    int error = !user_new                               ? 0
                : user_copy(&new, user_new, sizeof new) ? -EFAULT
                                                        : set_signal_stack(new, stack_pointer);
    return error || !user_old ? error : user_copy(user_old, &old, sizeof old);
}
