/*
 * Brings a finished job's files back into its result, and its changes to their file, then stops the VM.
 * Fetching has a time limit of its own, and is no part of the job's usage.
 */
#ifndef LIBRARY_POOL_FETCH_H
#define LIBRARY_POOL_FETCH_H

#include "common/buffer.h"

struct fetch {
    struct mayfly_vm *vm; /* NULL until it starts */
    struct mayfly_result *result;
    bool only_changed;
    unsigned timeout_s;
    uint32_t changes_request; /* until it has been answered */
    struct buffer queue;      /* the first item is the one that has been asked for */
    uint64_t bytes, names;
    struct mayfly_usage usage; /* the job's, when fetching began; zero until the monitor has said */
};

/* `program` is NULL unless the job is a command. */
void fetch_start(struct fetch *fetch, struct mayfly_vm *vm, const struct mayfly_job *job,
                 const struct mayfly_program *program, struct mayfly_result *result);
void fetch_take_reply(struct fetch *fetch, const struct mayfly_event *reply);

/* Takes USAGE, and takes STOPPED once the result has had it. */
void fetch_take_end(struct fetch *fetch, const struct mayfly_event *event);
void fetch_free(struct fetch *fetch);

#endif
