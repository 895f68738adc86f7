/* Cells: pieces of code that run in a context, one after another, and leave their variables behind. */
#ifndef SERVICE_SANDBOXES_CELL_H
#define SERVICE_SANDBOXES_CELL_H

#include "service/sandboxes/sandbox.h"

#define CONTEXTS_MAX 64

struct cell {
    struct mayfly_bytes code;
    const char *context_id;           /* NULL is the default context */
    yyjson_val *environment;          /* for this cell alone; or NULL */
    double timeout_s, wall_timeout_s; /* 0 is the sandbox's own */
    bool is_patient;      /* if nobody chose the sandbox's time limits, it may take up to --max-timeout */
    bool is_uncounted;    /* it is the server's own */
    bool wants_structure; /* results are to have the forms that a program can read */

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

/* Returns the usual name of a language that contexts can have, given any of its names; or NULL. */
const char *context_language(const char *name, struct mayfly_error *error);

/*
 * A NULL directory is the home folder. A context runs as root if only root may enter its directory. It fails
 * if the sandbox lacks the language.
 */
bool context_create(struct sandbox *sandbox, const char *language, const char *directory,
                    const struct caller *caller, char id[TOKEN_SIZE], struct mayfly_error *error);

/* Returns the id of the context for cells that name only their language, having made it if need be; or NULL.
 */
const char *context_default(struct sandbox *sandbox, const char *language, const struct caller *caller,
                            struct mayfly_error *error);

/* Straight after call_vm: lists JavaScript's default context, unstarted, if the image has that language. */
void contexts_add_defaults(struct sandbox *sandbox);

/*
 * Ends a context's interpreter. Its next cell starts a new one, unless `remove` deletes the context. The
 * default context is never deleted.
 */
bool context_reset(struct sandbox *sandbox, const char *id, bool remove, struct mayfly_error *error);

/* For cell.c: starts an interpreter. Call it after call_vm, with no sleep between. */
bool context_spawn(struct sandbox *sandbox, struct context *context, struct mayfly_error *error);

#endif
