/*
 * A call is one request's use of a sandbox's VM, such as a cell or a download. Each open call sees all the
 * VM's events, and picks out its own. A call is cut when its VM goes: when the sandbox is paused, killed or
 * lost.
 */
#ifndef SERVICE_SANDBOXES_CALL_H
#define SERVICE_SANDBOXES_CALL_H

#include "service/sandboxes/sandbox.h"

struct call {
    /*
     * Runs before the sandbox's own lists are updated, and not in the call's fiber. It must not sleep, except
     * in work_run_if_large over what the event holds. May be NULL.
     */
    void (*on_event)(struct call *call, const struct mayfly_event *event);

    bool is_passive; /* it only looks: it does not wake the sandbox, or put off its idle pause */

    struct sandbox *sandbox; /* NULL unless it is open */
    struct fiber *fiber;
    const char *context_id; /* cells that share one take turns, in the order of the list */
    bool cut;               /* the VM has gone, and the next two say why */
    int cut_status;
    struct mayfly_error cut_error;
    TAILQ_ENTRY(call) link;
};

/* Wakes the sandbox if it may be woken. The caller holds the sandbox until call_end, which is always safe. */
bool call_begin(struct call *call, struct sandbox *sandbox, struct mayfly_error *error);
void call_end(struct call *call);

/*
 * Returns the VM, after waiting for any save to end, or NULL if the call has been cut. Until the fiber next
 * sleeps, it may send the VM requests and change the sandbox's lists.
 */
struct mayfly_vm *call_vm(struct call *call, struct mayfly_error *error);

/* Straight after call_vm: makes a request of `size` bytes. If it has to sleep, nothing changes meanwhile. */
void call_submit(struct call *call, size_t size, void (*submit)(void *), void *argument);

/* Sleeps while the VM is lent. That takes no longer than a copy does, whatever the guest is doing. */
void calls_await_return(struct sandbox *sandbox);

/* Sleeps until something happens. False if the call is cut or its fiber cancelled. */
bool call_sleep(struct call *call, double deadline_s, struct mayfly_error *error);

/* Asks for a USAGE event, right after a call_vm. Returns what `usage_answered` will then be. */
uint64_t call_ask_usage(struct call *call);

/* Brings the sandbox's `usage` up to date. */
bool call_measure(struct call *call, struct mayfly_error *error);

/* ---- The caller of these holds the sandbox's lock ---- */

/* Like call_begin. */
bool call_begin_locked(struct call *call, struct sandbox *sandbox, struct mayfly_error *error);

/* Starts taking the events of the sandbox's new VM. */
void calls_attach(struct sandbox *sandbox);

/* Cuts every call, forgets the contexts and commands, and releases the VM. */
void calls_detach(struct sandbox *sandbox, const char *why);

/* Saves the VM to `path`. Whatever the outcome, the lists stay as they were then until calls_thaw. */
bool calls_freeze_and_save(struct sandbox *sandbox, const char *path, struct mayfly_error *error);
void calls_thaw(struct sandbox *sandbox);

/* Counts a process as killed, although the guest has not said so. */
void calls_give_up_on(struct sandbox *sandbox, uint32_t process);

/* After a request that may have changed the descriptor by which the VM is watched. */
void calls_follow_descriptor(struct sandbox *sandbox);

/* Has the event loop send the requests that are queued for the VM. */
void calls_flush(struct sandbox *sandbox);

#endif
