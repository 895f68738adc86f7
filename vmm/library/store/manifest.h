/* An image's manifest, NAME.image: its layers, its runner, and how its programs start. */
#ifndef LIBRARY_STORE_MANIFEST_H
#define LIBRARY_STORE_MANIFEST_H

#include "common/buffer.h"
#include "common/hash.h"
#include "guest/abi/machine.h"

#define MANIFEST_VERSION 3
#define MANIFEST_SIZE_MAX 1048576
#define MANIFEST_LAYERS_MAX (MACHINE_LAYER_COUNT_MAX - 1) /* leaves room for the runner layer */

/* The runner of a version 1 manifest or snapshot, neither of which names one. */
#define MANIFEST_FIRST_RUNNER "/usr/libexec/mayfly/runner"

/* Docker's USER, WORKDIR, ENTRYPOINT and CMD. Each is a packed list, which is empty if the image has none. */
struct manifest_start {
    struct buffer user, directory; /* one string each */
    struct buffer entrypoint, command;
    bool is_step; /* the image serves a step of a build, which must find no /home/user that it did not make */
};

struct manifest {
    unsigned version;
    uint32_t layer_count;
    struct hash layer_hashes[MANIFEST_LAYERS_MAX];
    bool has_portable_runner; /* it takes the installation's portable.erofs in place of runner.erofs */
    struct manifest_start start;

    /* These are packed lists. */
    struct buffer layer_paths, preloads, languages;
    struct buffer runner;      /* its program and arguments; empty if the image has no runner */
    struct buffer environment; /* with the defaults, but for the HOME of a user that the image names */
};

/* Changes `text`, which has a NUL after its `size` bytes. Free the manifest whatever the outcome. */
bool manifest_parse(struct manifest *manifest, char *text, size_t size, struct mayfly_error *error);
void manifest_free(struct manifest *manifest);
void manifest_start_free(struct manifest_start *start);

#endif
