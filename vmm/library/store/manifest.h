/* An image's manifest, NAME.image: its layers, the modules that it preloads and its environment. */
#ifndef LIBRARY_STORE_MANIFEST_H
#define LIBRARY_STORE_MANIFEST_H

#include "common/buffer.h"
#include "common/hash.h"
#include "guest/abi/machine.h"

#define MANIFEST_SIZE_MAX 32768
#define MANIFEST_LAYERS_MAX (MACHINE_LAYER_COUNT_MAX - 1) /* the runner's goes on top */

struct manifest {
    uint32_t layer_count;
    struct hash layer_hashes[MANIFEST_LAYERS_MAX];
    struct buffer layer_paths, preloads, environment; /* packed lists; the last includes the defaults */
};

/* Changes `text`, which has a NUL after its `size` bytes. Free the manifest whatever the outcome. */
bool manifest_parse(struct manifest *manifest, char *text, size_t size, struct mayfly_error *error);
void manifest_free(struct manifest *manifest);

#endif
