/* The submissions that the server knows, by token. They are in memory only. Only fibers may call these. */
#ifndef JUDGE0_STORE_H
#define JUDGE0_STORE_H

#include "frontends/judge0/submission.h"

#define SUBMISSIONS_KEPT_S 3600
#define SUBMISSIONS_MIB_MAX 512 /* of those that have finished, and again of those that have not */

/* Gives each a token and starts it, or starts none. A NULL among them is passed over. */
bool submissions_start(struct submission *const *batch, size_t count, struct mayfly_error *error);

/* Returns a reference, which the caller must drop, or NULL. */
struct submission *submissions_find(const struct owner *caller, const char *token,
                                    struct mayfly_error *error);

/* False if the calling fiber is cancelled first, in which case the submission is stopped. */
bool submissions_await(struct submission *submission);

void submissions_remove(struct submission *submission); /* one that has finished. It may sleep */

size_t submissions_capacity(void); /* how many may be running or waiting at once */

#endif
