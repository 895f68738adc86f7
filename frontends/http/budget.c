/* A charge always succeeds, because the memory is in use by then. What is refused is more work. */
#include "frontends/http/budget.h"

#include "service/runtime/errors.h"
#include "service/runtime/fiber.h"

#include <stdatomic.h>

enum {
    WAIT_S = 60
};

static struct account {
    const char *name;
    enum owner_use use;
    atomic_size_t used;
    struct fiber_condition has_room;
} accounts[] = {[BUDGET_BODIES] = {.name = "requests", .use = USE_BODY_BYTES},
                [BUDGET_REPLIES] = {.name = "unread replies", .use = USE_REPLY_BYTES}};

static bool has_room(enum budget budget, const struct owner *payer)
{
    return budget_used(budget) <= BUDGET_BYTES ||
           owner_is_within_part(payer, accounts[budget].use, 0, BUDGET_BYTES);
}

void budget_charge(enum budget budget, struct owner *payer, size_t size)
{
    accounts[budget].used += size;
    if (payer)
        payer->uses[accounts[budget].use] += size;
}

void budget_release(enum budget budget, struct owner *payer, size_t size)
{
    accounts[budget].used -= size;
    if (payer)
        payer->uses[accounts[budget].use] -= size;
    if (has_room(budget, payer))
        fiber_broadcast(&accounts[budget].has_room);
}

size_t budget_used(enum budget budget)
{
    return accounts[budget].used;
}

bool budget_check(enum budget budget, const struct owner *payer, struct mayfly_error *error)
{
    return has_room(budget, payer) || mayfly_fail(error, SERVE_ERROR_OVERLOADED,
                                                  "the server is overloaded: it holds %d MiB of %s already",
                                                  BUDGET_BYTES >> 20, accounts[budget].name);
}

bool budget_await(enum budget budget, const struct owner *payer, double deadline_s,
                  struct mayfly_error *error)
{
    deadline_s = fmin(deadline_s, clock_now_s() + WAIT_S);
    while (!has_room(budget, payer) && clock_now_s() < deadline_s) {
        if (fiber_cancelled())
            return error_cancelled(error);
        fiber_wait(&accounts[budget].has_room, deadline_s);
    }
    return budget_check(budget, payer, error);
}
