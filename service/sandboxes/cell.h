/* Cells: pieces of Python that run in a context, one after another, and leave their variables behind. */
#ifndef SERVICE_SANDBOXES_CELL_H
#define SERVICE_SANDBOXES_CELL_H

#include "service/sandboxes/sandbox.h"

#define CONTEXTS_MAX 64

struct cell {
    struct mayfly_bytes code;
    const char *context_id;           /* NULL is the default context */
    yyjson_val *environment;          /* for this cell alone; or NULL */
    double timeout_s, wall_timeout_s; /* 0 is the sandbox's own */

    /* None may sleep, except the last in work_run_if_large over its document. The first two may be NULL. */
    void (*on_accepted)(struct cell *cell); /* from here on, a failure is reported as the cell's exception */
    void (*on_started)(struct cell *cell, uint64_t count);
    void (*on_output)(struct cell *cell, enum mayfly_stream stream, struct mayfly_bytes whole_characters);
    void (*on_result)(struct cell *cell, yyjson_doc *by_mime_type, bool is_main);
    void *context;

    /* The outcome. Every status but MAYFLY_OK comes with an exception, the server's own if need be. */
    int status;
    struct buffer name, value, traceback;
    struct mayfly_usage usage;
};

/*
 * Runs a cell once the earlier cells of its context have ended. The code is interrupted if the fiber is
 * cancelled or a limit is passed.
 */
bool cell_run(struct cell *cell, struct sandbox *sandbox, const struct caller *caller,
              struct mayfly_error *error);
void cell_free(struct cell *cell);

/* A NULL directory is the home folder. */
bool context_create(struct sandbox *sandbox, const char *directory, char id[SECRET_SIZE],
                    struct mayfly_error *error);

/*
 * Ends a context's interpreter. Its next cell starts a new one, unless `remove` deletes the context. The
 * default context is never deleted.
 */
bool context_reset(struct sandbox *sandbox, const char *id, bool remove, struct mayfly_error *error);

/* For cell.c: starts an interpreter. Call it after call_vm, with no sleep between. */
bool context_spawn(struct sandbox *sandbox, struct context *context, struct mayfly_error *error);

#endif
