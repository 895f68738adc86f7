/* Brings a finished job's files back into its result, then stops the VM. */
#ifndef LIBRARY_POOL_FETCH_H
#define LIBRARY_POOL_FETCH_H

#include "common/buffer.h"

struct fetch {
    struct mayfly_vm *vm; /* NULL until it starts */
    struct mayfly_result *result;
    struct buffer queue; /* the first item is the one that has been asked for */
    uint64_t bytes, names;
};

void fetch_start(struct fetch *fetch, struct mayfly_vm *vm, const struct mayfly_job *job,
                 struct mayfly_result *result);
void fetch_take_reply(struct fetch *fetch, const struct mayfly_event *reply);
void fetch_free(struct fetch *fetch);

#endif
