/*
 * An opened image is what a VM starts from: open layers, an open template, a runner and an environment. VMs
 * share it by counting references, and it never changes once it is shared.
 */
#ifndef LIBRARY_STORE_IMAGE_H
#define LIBRARY_STORE_IMAGE_H

#include "blob.h"
#include "manifest.h"
#include "snapshot.h"

#include <stdatomic.h>

struct opened_image {
    atomic_uint references;
    struct blob template; /* not open while the template is being built */
    struct blob layers[MACHINE_LAYER_COUNT_MAX];
    uint32_t layer_count;
    uint32_t protocol_version;           /* that the template's kernel speaks */
    struct buffer environment, preloads; /* packed lists */
    struct buffer runner;                /* its command, as a packed list; empty if the image has none */
    struct buffer state;                 /* of the channels when the template was taken */
    struct buffer working_set;           /* a struct link_pages, or empty */
    struct manifest_start start;         /* empty for a saved sandbox, whose kernel knows its user */
    bool sets_home;                      /* it is from Docker, and its ENV gives every user the same HOME */
};

#define IMAGE_FILE_NAME_MAX 200

/* Gives the name of an image's files, in which '/', ':' and '@' are escaped. False if no image can have it.
 */
bool image_file_name(char file_name[IMAGE_FILE_NAME_MAX + 1], const char *name);

struct opened_image *image_create(struct mayfly_error *error); /* empty, with one reference */

/* Opens and verifies an image's layers, with the installation's runner layer on top if it names a runner. */
struct opened_image *image_open(const char *name, enum blob_check check, struct mayfly_error *error);

/* Opens and verifies the pins that a saved sandbox in `directory` names. */
struct opened_image *image_open_pinned(const char *directory, const struct snapshot_trailer *trailer,
                                       struct mayfly_error *error);

/* Fails, with the remedy, if the image names no runner. */
bool image_check_runner(const struct opened_image *image, struct mayfly_error *error);

bool image_verify(const struct opened_image *image, enum blob_check check, struct mayfly_error *error);
struct opened_image *image_hold(struct opened_image *image);
void image_drop(struct opened_image *image);

/* Pins the image's files beside `path`, then commits the draft there. */
bool image_commit_pinned(const struct opened_image *image, struct draft *draft, const char *path,
                         struct mayfly_error *error);

#endif
