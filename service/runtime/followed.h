/* The operator's files, such as keys and certificates, which may change while the server runs. */
#ifndef SERVICE_RUNTIME_FOLLOWED_H
#define SERVICE_RUNTIME_FOLLOWED_H

#include "common/buffer.h"
#include "service/runtime/token.h"

struct followed {
    const char *paths[2]; /* the second may be NULL */

    /* From the last reading. */
    struct buffer text;  /* of both, one after the other; of no use if there is a problem */
    const char *problem; /* or NULL */

    /* For followed.c. */
    void (*on_change)(struct followed *files);
    char hash[SHA256_HEX_SIZE], told_hash[SHA256_HEX_SIZE];
    struct fiber *fiber; /* is still asleep at exit, which is no leak */
    bool is_due;
};

/* Reads them for the first time. */
void followed_open(struct followed *files);

/* From now on, a fiber calls `on_change` within two seconds of each change. The structure must last. */
void followed_start(struct followed *files, void (*on_change)(struct followed *files));

/* Has that happen soon, whether or not they have changed. It does nothing before the start. */
void followed_hurry(struct followed *files);

#endif
