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
    atomic_size_t used;
    struct fiber_condition has_room;
} accounts[] = {[BUDGET_BODIES] = {.name = "requests"}, [BUDGET_REPLIES] = {.name = "unread replies"}};

void budget_charge(enum budget budget, size_t size)
{
    accounts[budget].used += size;
}

void budget_release(enum budget budget, size_t size)
{
    accounts[budget].used -= size;
    if (budget_used(budget) <= BUDGET_BYTES)
        fiber_broadcast(&accounts[budget].has_room);
}

size_t budget_used(enum budget budget)
{
    return accounts[budget].used;
}

bool budget_check(enum budget budget, struct mayfly_error *error)
{
    return budget_used(budget) <= BUDGET_BYTES ||
           mayfly_fail(error, SERVE_ERROR_OVERLOADED,
                       "the server is overloaded: it holds %d MiB of %s already", BUDGET_BYTES >> 20,
                       accounts[budget].name);
}

bool budget_await(enum budget budget, double deadline_s, struct mayfly_error *error)
{
    deadline_s = fmin(deadline_s, clock_now_s() + WAIT_S);
    while (budget_used(budget) > BUDGET_BYTES && clock_now_s() < deadline_s) {
        if (fiber_cancelled())
            return mayfly_fail(error, SERVE_ERROR_CANCELLED, "the call was cancelled");
        fiber_wait(&accounts[budget].has_room, deadline_s);
    }
    return budget_check(budget, error);
}
