/* Calls: the uses of a sandbox's VM that are open. Each sees all the VM's events, and picks out its own. */
#ifndef SERVICE_SANDBOXES_CALL_H
#define SERVICE_SANDBOXES_CALL_H

#include "service/sandboxes/sandbox.h"

struct call {
    /* Runs outside any fiber, before the sandbox's own lists are updated. It must not sleep. May be NULL. */
    void (*on_event)(struct call *call, const struct mayfly_event *event);

    struct sandbox *sandbox; /* NULL unless it is open */
    struct fiber *fiber;
    const char *context_id; /* cells that share one take turns, in the order of the list */
    bool cut;               /* the VM has gone, for this reason: */
    int cut_status;
    struct mayfly_error cut_error;
    TAILQ_ENTRY(call) link;
};

/* Wakes the sandbox if it may be woken. The caller holds the sandbox until call_end, which is always safe. */
bool call_begin(struct call *call, struct sandbox *sandbox, struct mayfly_error *error);
void call_end(struct call *call);

/*
 * The VM, for requests, and the right to change the sandbox's lists, both until the next sleep. Waits out a
 * save. NULL if the call has been cut.
 */
struct mayfly_vm *call_vm(struct call *call, struct mayfly_error *error);

/* Sleeps until something happens. False if the call is cut or its fiber cancelled. */
bool call_sleep(struct call *call, double deadline_s, struct mayfly_error *error);

/* Brings the sandbox's `usage` up to date. */
bool call_measure(struct call *call, struct mayfly_error *error);

/* ---- With the sandbox's lock ---- */

/* Starts taking the events of the sandbox's new VM. */
void calls_attach(struct sandbox *sandbox);

/* Cuts every call, forgets the contexts and commands, and releases the VM. */
void calls_detach(struct sandbox *sandbox, const char *why);

/* Saves the VM to `path`. Whatever the outcome, the lists stay as they were then until calls_thaw. */
bool calls_freeze_and_save(struct sandbox *sandbox, const char *path, struct mayfly_error *error);
void calls_thaw(struct sandbox *sandbox);

/* Counts a process as killed, although the guest has not said so. */
void calls_give_up_on(struct sandbox *sandbox, uint32_t process);

/* Has what was asked of the VM sent. */
void calls_flush(struct sandbox *sandbox);

#endif
