/* The same call to every peer, each in a fiber of its own. */
#include "frontends/nodes/places.h"

#include <stdlib.h>

struct branch {
    struct peer_call *call;
    struct fiber *fiber; /* NULL once it has ended */
    struct fiber *parent;
};

static void run_branch(void *argument)
{
    struct branch *branch = argument;
    peer_call_known(branch->call, &branch->call->error);
    branch->fiber = NULL;
    fiber_wake(branch->parent);
}

static void await_branches(struct branch *branches, size_t count, int enough)
{
    for (bool is_cancelled = false;; fiber_sleep(FIBER_NEVER)) {
        bool any_runs = false, is_enough = fiber_cancelled();
        for (size_t i = 0; i < count; i++) {
            any_runs |= branches[i].fiber != NULL;
            is_enough |= enough && branches[i].call->status == enough;
        }
        if (!any_runs)
            return;
        for (size_t i = 0; i < count && is_enough && !is_cancelled; i++)
            if (branches[i].fiber)
                fiber_cancel(branches[i].fiber);
        is_cancelled = is_enough;
    }
}

void peers_call_all(struct peer_calls *all, const struct peer_call *model, int enough)
{
    *all = (struct peer_calls){0};
    peers_refresh();
    for (struct peer *peer = peers_first(); peer; peer = peers_next(peer))
        all->count++;
    if (!all->count)
        return;
    all->calls = allocated(calloc(all->count, sizeof *all->calls));
    struct branch *branches = allocated(calloc(all->count, sizeof *branches));
    struct peer *peer = peers_first();
    for (size_t i = 0; i < all->count; i++, peer = peers_next(peer)) {
        struct peer_call *call = &all->calls[i];
        *call = *model;
        call->peer = peer;
        branches[i] = (struct branch){call, fiber_start(run_branch, &branches[i]), fiber_self()};
        if (!branches[i].fiber)
            peer_fail_because(peer, "this node has no memory to call it", &call->error);
    }
    await_branches(branches, all->count, enough);
    free(branches);
}

void peer_calls_free(struct peer_calls *all)
{
    for (size_t i = 0; i < all->count; i++)
        peer_call_free(&all->calls[i]);
    free(all->calls);
    *all = (struct peer_calls){0};
}
