/* Gathers what a job gives back, and judges how it ended. */
#ifndef LIBRARY_POOL_RESULT_H
#define LIBRARY_POOL_RESULT_H

#include "common/buffer.h"

/* What mayfly_result.storage points to. */
struct result_storage {
    struct buffer output, error_output;
    struct buffer messages, files; /* the result's arrays */
    struct buffer blocks;          /* pointers to the memory that those point to */
    uint64_t message_bytes;        /* what the kept messages take */
    int signal;
};

/* Each is false if memory ran out. */
bool result_start(struct mayfly_result *result);
bool result_add_output(struct mayfly_result *result, enum mayfly_stream stream, struct mayfly_bytes bytes);
bool result_add_message(struct mayfly_result *result, const struct mayfly_message *message);
bool result_add_file(struct mayfly_result *result, struct mayfly_file file);

#endif
