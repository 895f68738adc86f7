/* A template is the saved state of a freshly started image, from which jobs start. The cache keeps them. */
#ifndef LIBRARY_POOL_TEMPLATE_H
#define LIBRARY_POOL_TEMPLATE_H

#include "vmm/library/store/image.h"

/*
 * Opens the image with its template, which is built first if it is missing, stale or damaged. `preloads`
 * names the modules to preload beyond the image's own, each after a '+'.
 */
struct opened_image *template_open(const struct mayfly_pool_options *options, const char *preloads,
                                   enum blob_check check, struct mayfly_error *error);

/* Boots the image, waits until its runner (if any) is ready, and saves the VM to `path`. */
bool template_build(struct opened_image *image, const struct mayfly_pool_options *options, const char *path,
                    struct mayfly_error *error);

#endif
