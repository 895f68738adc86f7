/* Counts the memory that all requests' bodies take together, and that all replies do until they are sent. */
#ifndef HTTP_BUDGET_H
#define HTTP_BUDGET_H

#include "service/runtime/owner.h"

#include <mayfly.h>

#define BUDGET_BYTES (1 << 30) /* of each kind */

enum budget {
    BUDGET_BODIES,
    BUDGET_REPLIES,
};

/* Any thread may charge, or ask. Only the loop's may release. The payer is NULL if it is unknown. */
void budget_charge(enum budget budget, struct owner *payer, size_t size);
void budget_release(enum budget budget, struct owner *payer, size_t size);
size_t budget_used(enum budget budget);

/* Fails, as overloaded, if more than the budget has been charged, unless the payer is within its part. */
bool budget_check(enum budget budget, const struct owner *payer, struct mayfly_error *error);

/* The same, but it first sleeps, for a minute at most, in the hope that others release theirs. */
bool budget_await(enum budget budget, const struct owner *payer, double deadline_s,
                  struct mayfly_error *error);

#endif
