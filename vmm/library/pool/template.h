/* A template is the saved state of a freshly started image, from which jobs start. The cache keeps them. */
#ifndef LIBRARY_POOL_TEMPLATE_H
#define LIBRARY_POOL_TEMPLATE_H

#include "vmm/library/store/image.h"

/* How a template differs from its image's usual one. */
struct template_recipe {
    /* Ends its name: the modules to preload beyond the image's own, each after a '+', or else "+=NAME". */
    const char *suffix;

    /* For mayfly_pool_starting: the program that takes the runner's place, and a hash of all this. */
    const struct mayfly_program *program;
    const struct mayfly_job *start;
    struct hash hash;
};

/* Opens the image with its template, which is built first if it is missing, stale or damaged. */
struct opened_image *template_open(const struct mayfly_pool_options *options,
                                   const struct template_recipe *recipe, enum blob_check check,
                                   struct mayfly_error *error);

/* Boots the image, waits until its runner (if any) or the recipe's program is ready, and saves the VM. */
bool template_build(struct opened_image *image, const struct mayfly_pool_options *options,
                    const struct template_recipe *recipe, const char *path, struct mayfly_error *error);

#endif
