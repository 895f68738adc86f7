/* Finds an image by its name and opens its layers. */
#include "image.h"
#include "common/error.h"
#include "guest/abi/protocol.h"
#include "manifest.h"
#include "vmm/library/list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define IMAGE_NAME_MAX 100

static bool is_image_name(const char *name)
{
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    return size && size <= IMAGE_NAME_MAX && !name[size] && *name != '.' && *name != '-';
}

/* The user's image comes before the shipped one of the same name. */
static bool read_manifest(struct manifest *manifest, const char *name, char path[PATH_MAX],
                          struct mayfly_error *error)
{
    char text[MANIFEST_SIZE_MAX + 1];
    path_format(path, "%s/images/%s.image", mayfly_data_directory(), name);
    long size = files_read_text(path, text, sizeof text);
    if (size < 0 && (errno == ENOENT || errno == ENOTDIR)) {
        path_format(path, "%s/share/mayfly/images/%s.image", mayfly_prefix(), name);
        size = files_read_text(path, text, sizeof text);
    }
    if (size < 0 && errno == ENOENT)
        return mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND,
                           "there is no image named \"%s\"; `mayfly image list` shows the images%s", name,
                           strcmp(name, "data") == 0 ? ", and `make images` builds this one" : "");
    if (size < 0 && errno == EFBIG)
        return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "%s is longer than %d bytes", path,
                           MANIFEST_SIZE_MAX);
    if (size < 0)
        return error_from_errno(error, "cannot read %s", path);
    return manifest_parse(manifest, text, size, error) ||
           mayfly_fail(error, error->kind, "cannot use %s: %s", path, error->message);
}

static bool add_layer(struct opened_image *image, const char *path, struct hash hash,
                      struct mayfly_error *error)
{
    return blob_open(&image->layers[image->layer_count++], path, BLOB_LAYER, hash, error);
}

static bool add_image_layers(struct opened_image *image, const struct manifest *manifest,
                             const char *manifest_path, struct mayfly_error *error)
{
    char directory[PATH_MAX], path[PATH_MAX];
    path_directory(directory, manifest_path);
    for (const char *layer = NULL; (layer = list_next(buffer_bytes(&manifest->layer_paths), layer));) {
        if (!path_format(path, "%s/%s", directory, layer))
            return error_from_errno(error, "cannot open a layer of %s", manifest_path);
        if (!add_layer(image, *layer == '/' ? layer : path, manifest->layer_hashes[image->layer_count],
                       error))
            return false;
    }
    return true;
}

/* This layer is upgraded with the host's programs, so it holds the guest code that must match them. */
static bool add_runner_layer(struct opened_image *image, struct mayfly_error *error)
{
    char path[PATH_MAX], text[PATH_MAX];
    struct hash hash;
    if (!path_format(path, "%s/share/mayfly/layers/runner.erofs.xxh", mayfly_prefix()) ||
        files_read_text(path, text, sizeof text) < 0)
        return error_from_errno(error, "cannot read %s", path);
    if (!hash_parse(text, &hash))
        return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "%s is damaged: it holds no hash", path);
    *strrchr(path, '.') = '\0';
    return add_layer(image, path, hash, error);
}

struct opened_image *image_create(struct mayfly_error *error)
{
    struct opened_image *image = calloc(1, sizeof *image);
    if (image)
        image->references = 1;
    else
        error_out_of_memory(error);
    return image;
}

static void destroy(struct opened_image *image)
{
    blob_close(&image->template);
    for (uint32_t i = 0; i < image->layer_count; i++)
        blob_close(&image->layers[i]);
    buffer_free(&image->environment);
    buffer_free(&image->preloads);
    buffer_free(&image->runner);
    buffer_free(&image->state);
    free(image);
}

struct opened_image *image_open(const char *name, enum blob_check check, struct mayfly_error *error)
{
    if (!is_image_name(name)) {
        mayfly_fail(error, MAYFLY_ERROR_INVALID,
                    "an image's name is up to %d letters, digits, '.', '_' and '-', and starts with neither "
                    "'.' nor '-'",
                    IMAGE_NAME_MAX);
        return NULL;
    }
    struct opened_image *image = image_create(error);
    if (!image)
        return NULL;

    struct manifest manifest = {0};
    char path[PATH_MAX];
    bool ok = read_manifest(&manifest, name, path, error) &&
              add_image_layers(image, &manifest, path, error) &&
              (!manifest.runner.size || add_runner_layer(image, error)) && image_verify(image, check, error);
    image->environment = manifest.environment;
    image->preloads = manifest.preloads;
    image->runner = manifest.runner;
    image->protocol_version = PROTOCOL_VERSION;
    buffer_free(&manifest.layer_paths);
    if (ok)
        return image;
    if (image->layer_count && (error->kind == MAYFLY_ERROR_DAMAGED || error->kind == MAYFLY_ERROR_NOT_FOUND))
        mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "%s; build or install the image \"%s\" again",
                    error->message, name);
    destroy(image);
    return NULL;
}

bool image_check_runner(const struct opened_image *image, struct mayfly_error *error)
{
    return image->runner.size ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID,
                       "the image names no runner, so it cannot run code: choose another image, or run a "
                       "command in this one with `mayfly exec`");
}

bool image_verify(const struct opened_image *image, enum blob_check check, struct mayfly_error *error)
{
    for (uint32_t i = 0; i < image->layer_count; i++)
        if (!blob_verify(&image->layers[i], check, error))
            return false;
    return !image->template.path || blob_verify(&image->template, check, error);
}

struct opened_image *image_hold(struct opened_image *image)
{
    image->references++;
    return image;
}

void image_drop(struct opened_image *image)
{
    if (image && !--image->references)
        destroy(image);
}
