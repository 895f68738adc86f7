/* What a VM starts from: layers, a template, an environment. It never changes once shared, and is counted. */
#ifndef LIBRARY_STORE_ORIGIN_H
#define LIBRARY_STORE_ORIGIN_H

#include "blob.h"
#include "snapshot.h"

#include <stdatomic.h>

struct origin {
    atomic_uint references;
    struct blob template; /* not open while the template is being built */
    struct blob layers[MACHINE_LAYER_COUNT_MAX];
    uint32_t layer_count;
    uint32_t protocol_version;           /* that the template's kernel speaks */
    struct buffer environment, preloads; /* packed lists */
    struct buffer runner;                /* its command, as a packed list; empty if the image has none */
    struct buffer state;                 /* of the channels when the template was taken */
};

struct origin *origin_create(struct mayfly_error *error); /* empty, with one reference */

/* Opens and verifies an image's layers, with the installation's runner layer on top if it names a runner. */
struct origin *origin_from_image(const char *name, enum blob_check check, struct mayfly_error *error);

/* Opens and verifies the pins that a saved sandbox in `directory` names. */
struct origin *origin_from_pins(const char *directory, const struct snapshot_trailer *trailer,
                                struct mayfly_error *error);

/* Fails, with the remedy, if the image names no runner. */
bool origin_check_runner(const struct origin *origin, struct mayfly_error *error);

bool origin_verify(const struct origin *origin, enum blob_check check, struct mayfly_error *error);
struct origin *origin_hold(struct origin *origin);
void origin_drop(struct origin *origin);

/* Pins the origin's files beside `path`, then commits the draft there. */
bool origin_commit_pinned(const struct origin *origin, struct draft *draft, const char *path,
                          struct mayfly_error *error);

#endif
