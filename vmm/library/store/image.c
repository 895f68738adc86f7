/* Finds an image by its name and opens its layers. */
#include "image.h"
#include "common/error.h"
#include "guest/abi/protocol.h"
#include "vmm/library/list.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define OWN_MANIFEST "%s/images/%s.image"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

bool image_file_name(char file_name[IMAGE_FILE_NAME_MAX + 1], const char *name)
{
    if (!*name || strchr(".-/:@", *name))
        return false;
    for (int size = 0; *name; name++) {
        bool escaped = strchr("/:@", *name);
        if ((!escaped && !strchr(NAME_CHARACTERS, *name)) || size + (escaped ? 3 : 1) > IMAGE_FILE_NAME_MAX)
            return false;
        size += sprintf(file_name + size, escaped ? "%%%02X" : "%c", *name);
    }
    return true;
}

/* Turns the name of a manifest into its image's, in place. False if the file is no manifest. */
static bool image_name_of(char *file_name)
{
    char *suffix = strrchr(file_name, '.'), *to = file_name;
    if (!suffix || strcmp(suffix, ".image") != 0)
        return false;
    for (const char *from = file_name; from < suffix; to++) {
        bool escaped = *from == '%' && from + 2 < suffix;
        *to = escaped ? (char)strtoul((char[]){from[1], from[2], '\0'}, NULL, 16) : *from;
        from += escaped ? 3 : 1;
    }
    *to = '\0';
    return true;
}

void mayfly_images_visit(void (*visit)(void *context, const char *image), void *context)
{
    char folder[PATH_MAX];
    struct dirent **entries = NULL;
    int count = path_format(folder, "%s/images", mayfly_data_directory())
                    ? scandir(folder, &entries, NULL, alphasort)
                    : 0;
    for (int i = 0; i < count; i++) {
        if (image_name_of(entries[i]->d_name))
            visit(context, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

static bool is_ours(const char *name, size_t size)
{
    static const char *const names[] = {"python", "data", "dev", "judge"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strlen(names[i]) == size && memcmp(names[i], name, size) == 0)
            return true;
    return false;
}

/* As to Docker, NAME and NAME:latest are one image. But `python:latest` is not our `python`. */
static bool find_own_manifest(char path[PATH_MAX], const char *file_name, struct stat *status)
{
    static const char latest[] = "%3Alatest";
    if (path_format(path, OWN_MANIFEST, mayfly_data_directory(), file_name) && stat(path, status) == 0)
        return true;
    size_t size = strlen(file_name);
    bool is_tagged = size > strlen(latest) && strcmp(file_name + size - strlen(latest), latest) == 0;
    size -= is_tagged ? strlen(latest) : 0;
    return errno == ENOENT && !is_ours(file_name, size) &&
           path_format(path, "%s/images/%.*s%s.image", mayfly_data_directory(), (int)size, file_name,
                       is_tagged ? "" : latest) &&
           stat(path, status) == 0;
}

uint64_t mayfly_image_revision(const char *image)
{
    char file_name[IMAGE_FILE_NAME_MAX + 1], path[PATH_MAX];
    struct stat status;
    if (!image_file_name(file_name, image) || !find_own_manifest(path, file_name, &status))
        return 0;
    const uint64_t identity[] = {status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    uint64_t revision;
    struct hash hash = hash_bytes(identity, sizeof identity);
    memcpy(&revision, &hash, sizeof revision);
    return revision;
}

static bool refuse_missing(const char *name, struct mayfly_error *error)
{
    bool is_stock = is_ours(name, strlen(name)) && strcmp(name, "python") != 0;
    if (is_stock || strpbrk(name, "/:@"))
        return mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND,
                           "there is no image named \"%s\"; `mayfly image %s %s` gets it", name,
                           is_stock ? "install" : "pull", name);
    return mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND,
                       "there is no image named \"%s\"; `mayfly image list` shows the images", name);
}

/* The user's image comes before the shipped one of the same name. */
static bool read_manifest(struct manifest *manifest, const char *name, char path[PATH_MAX],
                          struct mayfly_error *error)
{
    char file_name[IMAGE_FILE_NAME_MAX + 1];
    if (!image_file_name(file_name, name))
        return mayfly_fail(
            error, MAYFLY_ERROR_INVALID,
            "an image's name is up to %d letters, digits and marks among . _ - / : @ (of which the "
            "last three count as three each), and starts with no mark but _",
            IMAGE_FILE_NAME_MAX);
    char *text = malloc(MANIFEST_SIZE_MAX + 1);
    if (!text)
        return error_out_of_memory(error);
    path_format(path, OWN_MANIFEST, mayfly_data_directory(), file_name);
    long size = files_read_text(path, text, MANIFEST_SIZE_MAX + 1);
    if (size < 0 && (errno == ENOENT || errno == ENOTDIR)) {
        if (is_ours(name, strlen(name)) || !find_own_manifest(path, file_name, &(struct stat){0}))
            path_format(path, "%s/share/mayfly/images/%s.image", mayfly_prefix(), file_name);
        size = files_read_text(path, text, MANIFEST_SIZE_MAX + 1);
    }
    bool ok = false;
    if (size < 0 && errno == ENOENT)
        refuse_missing(name, error);
    else if (size < 0 && errno == EFBIG)
        mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "%s is longer than %d bytes", path, MANIFEST_SIZE_MAX);
    else if (size < 0)
        error_from_errno(error, "cannot read %s", path);
    else if (!(ok = manifest_parse(manifest, text, size, error)))
        mayfly_fail(error, error->kind, "cannot use %s: %s", path, error->message);
    free(text);
    return ok;
}

bool mayfly_image_languages(const char *image, void (*visit)(void *context, const char *entry), void *context,
                            struct mayfly_error *error)
{
    struct manifest manifest = {0};
    char path[PATH_MAX];
    bool ok = read_manifest(&manifest, image, path, error);
    for (const char *entry = NULL; ok && (entry = list_next(buffer_bytes(&manifest.languages), entry));)
        visit(context, entry);
    manifest_free(&manifest);
    return ok;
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
static bool add_runner_layer(struct opened_image *image, bool portable, struct mayfly_error *error)
{
    char path[PATH_MAX], text[PATH_MAX];
    struct hash hash;
    if (!path_format(path, "%s/share/mayfly/layers/%s.erofs.xxh", mayfly_prefix(),
                     portable ? "portable" : "runner") ||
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
    buffer_free(&image->working_set);
    manifest_start_free(&image->start);
    free(image);
}

struct opened_image *image_open(const char *name, enum blob_check check, struct mayfly_error *error)
{
    struct opened_image *image = image_create(error);
    if (!image)
        return NULL;

    struct manifest manifest = {0};
    char path[PATH_MAX];
    bool ok = read_manifest(&manifest, name, path, error) &&
              add_image_layers(image, &manifest, path, error) &&
              (!manifest.runner.size || add_runner_layer(image, manifest.has_portable_runner, error)) &&
              image_verify(image, check, error);
    image->environment = manifest.environment;
    image->preloads = manifest.preloads;
    image->runner = manifest.runner;
    image->start = manifest.start;
    image->sets_home = manifest.start.user.size && list_value_of(buffer_bytes(&image->environment), "HOME=");
    image->protocol_version = PROTOCOL_VERSION;
    buffer_free(&manifest.layer_paths);
    buffer_free(&manifest.languages);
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
                       "the image has no Python that can run code (its manifest names no runner): choose one "
                       "with CPython 3.8 to 3.14, or run a command in this one with `mayfly exec`");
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
