/* Finds an image by its name and opens its layers. */
#include "origin.h"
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

static bool add_layer(struct origin *origin, const char *path, struct hash hash, struct mayfly_error *error)
{
    return blob_open(&origin->layers[origin->layer_count++], path, BLOB_LAYER, hash, error);
}

static bool add_image_layers(struct origin *origin, const struct manifest *manifest,
                             const char *manifest_path, struct mayfly_error *error)
{
    char directory[PATH_MAX], path[PATH_MAX];
    path_directory(directory, manifest_path);
    for (const char *layer = NULL; (layer = list_next(buffer_bytes(&manifest->layer_paths), layer));) {
        if (!path_format(path, "%s/%s", directory, layer))
            return error_from_errno(error, "cannot open a layer of %s", manifest_path);
        if (!add_layer(origin, *layer == '/' ? layer : path, manifest->layer_hashes[origin->layer_count],
                       error))
            return false;
    }
    return true;
}

/* This layer is upgraded with the host's programs, so it holds the guest code that must match them. */
static bool add_runner_layer(struct origin *origin, struct mayfly_error *error)
{
    char path[PATH_MAX], text[PATH_MAX];
    struct hash hash;
    if (!path_format(path, "%s/share/mayfly/layers/runner.erofs.xxh", mayfly_prefix()) ||
        files_read_text(path, text, sizeof text) < 0)
        return error_from_errno(error, "cannot read %s", path);
    if (!hash_parse(text, &hash))
        return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "%s is damaged: it holds no hash", path);
    *strrchr(path, '.') = '\0';
    return add_layer(origin, path, hash, error);
}

struct origin *origin_create(struct mayfly_error *error)
{
    struct origin *origin = calloc(1, sizeof *origin);
    if (origin)
        origin->references = 1;
    else
        error_out_of_memory(error);
    return origin;
}

static void destroy(struct origin *origin)
{
    blob_close(&origin->template);
    for (uint32_t i = 0; i < origin->layer_count; i++)
        blob_close(&origin->layers[i]);
    buffer_free(&origin->environment);
    buffer_free(&origin->preloads);
    buffer_free(&origin->runner);
    buffer_free(&origin->state);
    free(origin);
}

struct origin *origin_from_image(const char *name, enum blob_check check, struct mayfly_error *error)
{
    if (!is_image_name(name)) {
        mayfly_fail(error, MAYFLY_ERROR_INVALID,
                    "an image's name is up to %d letters, digits, '.', '_' and '-', and starts with neither "
                    "'.' nor '-'",
                    IMAGE_NAME_MAX);
        return NULL;
    }
    struct origin *origin = origin_create(error);
    if (!origin)
        return NULL;

    struct manifest manifest = {0};
    char path[PATH_MAX];
    bool ok =
        read_manifest(&manifest, name, path, error) && add_image_layers(origin, &manifest, path, error) &&
        (!manifest.runner.size || add_runner_layer(origin, error)) && origin_verify(origin, check, error);
    origin->environment = manifest.environment;
    origin->preloads = manifest.preloads;
    origin->runner = manifest.runner;
    origin->protocol_version = PROTOCOL_VERSION;
    buffer_free(&manifest.layer_paths);
    if (ok)
        return origin;
    if (origin->layer_count && (error->kind == MAYFLY_ERROR_DAMAGED || error->kind == MAYFLY_ERROR_NOT_FOUND))
        mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "%s; build or install the image \"%s\" again",
                    error->message, name);
    destroy(origin);
    return NULL;
}

bool origin_check_runner(const struct origin *origin, struct mayfly_error *error)
{
    return origin->runner.size ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID,
                       "the image names no runner, so it cannot run code: choose another image, or run a "
                       "command in this one with `mayfly exec`");
}

bool origin_verify(const struct origin *origin, enum blob_check check, struct mayfly_error *error)
{
    for (uint32_t i = 0; i < origin->layer_count; i++)
        if (!blob_verify(&origin->layers[i], check, error))
            return false;
    return !origin->template.path || blob_verify(&origin->template, check, error);
}

struct origin *origin_hold(struct origin *origin)
{
    origin->references++;
    return origin;
}

void origin_drop(struct origin *origin)
{
    if (origin && !--origin->references)
        destroy(origin);
}
