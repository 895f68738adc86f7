/* An image's manifest, NAME.image: its layers, its runner, what that preloads, and its environment. */
#ifndef LIBRARY_STORE_MANIFEST_H
#define LIBRARY_STORE_MANIFEST_H

#include "common/buffer.h"
#include "common/hash.h"
#include "guest/abi/machine.h"

#define MANIFEST_VERSION 2
#define MANIFEST_SIZE_MAX 32768
#define MANIFEST_LAYERS_MAX (MACHINE_LAYER_COUNT_MAX - 1) /* leaves room for the runner layer */

/* The runner of a version 1 manifest or snapshot, neither of which names one. */
#define MANIFEST_FIRST_RUNNER "/usr/libexec/mayfly/runner"

struct manifest {
    unsigned version;
    uint32_t layer_count;
    struct hash layer_hashes[MANIFEST_LAYERS_MAX];

    /* These are packed lists. */
    struct buffer layer_paths, preloads;
    struct buffer runner;      /* its program and arguments; empty if the image has no runner */
    struct buffer environment; /* with the defaults */
};

/* Changes `text`, which has a NUL after its `size` bytes. Free the manifest whatever the outcome. */
bool manifest_parse(struct manifest *manifest, char *text, size_t size, struct mayfly_error *error);
void manifest_free(struct manifest *manifest);

#endif
