/*
 * The cache of templates. A template's name is IMAGE@INSTALLATION-KEY, where the key covers all that went
 * into it, so a stale one is simply never found. One with further preloads has IMAGE+MODULE for IMAGE, and a
 * starting point has IMAGE+=NAME.
 * Readers take no lock; builders take turns, and rename a finished file into place.
 */
#include "common/error.h"
#include "template.h"
#include "vmm/library/launch/monitor.h"
#include "vmm/library/list.h"
#include "vmm/library/places.h"
#include "working_set.h"

#include <cpuid.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define UNUSED_LIFE_S (30 * 24 * 3600)

/* The key holds the file's inode, size and ctime. Hashing its content would slow every start. */
static bool add_installed_file(struct buffer *key, const char *name, struct mayfly_error *error)
{
    char path[PATH_MAX];
    struct stat status;
    if (!path_format(path, "%s/%s", mayfly_prefix(), name) || stat(path, &status) < 0) {
        error_from_errno(error, "Mayfly is not completely built or installed: %s", path);
        error->kind = MAYFLY_ERROR_INTERNAL;
        return false;
    }
    const uint64_t identity[] = {status.st_ino, status.st_size, status.st_ctim.tv_sec,
                                 status.st_ctim.tv_nsec};
    buffer_append(key, identity, sizeof identity);
    return true;
}

/* The guest's libraries choose their code by the CPU's features. */
static void add_cpu(struct buffer *key)
{
    unsigned basic[4] = {0}, extended[4] = {0};
    __cpuid(1, basic[0], basic[1], basic[2], basic[3]);
    basic[1] = 0; /* differs from core to core */
    __cpuid_count(7, 0, extended[0], extended[1], extended[2], extended[3]);
    buffer_append(key, basic, sizeof basic);
    buffer_append(key, extended, sizeof extended);
}

/* KVM decides what a vCPU's state holds. */
static void add_host_kernel(struct buffer *key)
{
    struct utsname system;
    if (uname(&system) == 0)
        list_add(key, system.release);
    list_add(key, mayfly_kvm_backend());
}

static bool template_path(char path[PATH_MAX], const struct opened_image *image, const char *name,
                          const struct template_recipe *recipe, struct mayfly_error *error)
{
    struct buffer key = {0};
    list_add(&key, mayfly_prefix());
    add_cpu(&key); /* machines that share a home must not remove each other's templates */
    struct hash installation = hash_bytes(buffer_data(&key), key.size);

    list_add(&key, MAYFLY_VERSION);
    add_host_kernel(&key);
    for (uint32_t i = 0; i < image->layer_count; i++)
        buffer_append(&key, &image->layers[i].hash, sizeof(struct hash));
    buffer_append(&key, buffer_data(&image->runner), image->runner.size);
    list_add(&key, "");
    buffer_append(&key, buffer_data(&image->preloads), image->preloads.size);
    list_add(&key, "");
    buffer_append(&key, buffer_data(&image->environment), image->environment.size);
    list_add(&key, "");
    list_add(&key, buffer_data(&image->start.user));
    list_add(&key, buffer_data(&image->start.directory));
    buffer_append(&key, &recipe->hash, sizeof recipe->hash);
    bool ok = add_installed_file(&key, MONITOR_KERNEL, error) &&
              add_installed_file(&key, MONITOR_PROGRAM, error) && (!key.failed || error_out_of_memory(error));
    struct hash hash = hash_bytes(buffer_data(&key), key.size);
    buffer_free(&key);

    /* Should the name be too long for a file, its hash takes the place of its end. */
    char file_name[IMAGE_FILE_NAME_MAX + 1], stem[PATH_MAX];
    image_file_name(file_name, name);
    path_format(stem, "%s%s", file_name, recipe->suffix);
    if (strlen(stem) > IMAGE_FILE_NAME_MAX)
        memcpy(stem + IMAGE_FILE_NAME_MAX - HASH_DIGITS, hash_format(hash_bytes(stem, strlen(stem))).digits,
               HASH_DIGITS + 1);
    return ok && (path_format(path, "%s/templates/%s@%.8s-%s", places_cache_directory(), stem,
                              hash_format(installation).digits, hash_format(hash).digits) ||
                  error_from_errno(error, "cannot use the folder %s", places_cache_directory()));
}

/* The template's environment is the manifest's, and the HOME that was found for the image's user. */
static bool adopt_trailer(struct opened_image *image, const struct snapshot_trailer *trailer,
                          struct mayfly_error *error)
{
    buffer_clear(&image->environment);
    return (buffer_append(&image->environment, trailer->environment.data, trailer->environment.size) &&
            buffer_append(&image->state, trailer->state.data, trailer->state.size)) ||
           error_out_of_memory(error);
}

static bool load(struct opened_image *image, const char *path, enum blob_check check,
                 struct mayfly_error *error)
{
    struct blob *template = &image->template;
    struct snapshot_trailer trailer;
    bool ok = blob_open(template, path, BLOB_SNAPSHOT, (struct hash){0}, error) &&
              snapshot_read_trailer(&trailer, template->fd, path, error);
    if (ok) {
        template->hash = trailer.checksum;
        ok = blob_verify(template, check, error) && adopt_trailer(image, &trailer, error);
        free(trailer.storage);
    }
    if (!ok)
        blob_close(template);
    return ok;
}

/* Removes the earlier templates of the image whose new one `context` names, and any that is long unused. */
static bool remove_outdated(void *context, int directory_fd, const char *name)
{
    struct stat status;
    if (strncmp(name, context, strlen(context) - HASH_DIGITS) == 0 ||
        (fstatat(directory_fd, name, &status, 0) == 0 && status.st_atime < time(NULL) - UNUSED_LIFE_S))
        unlinkat(directory_fd, name, 0);
    return true;
}

static bool load_or_build(struct opened_image *image, const struct mayfly_pool_options *options,
                          const struct template_recipe *recipe, char *path, enum blob_check check,
                          struct mayfly_error *error)
{
    if (load(image, path, check, error))
        return true;
    if (error->kind == MAYFLY_ERROR_EXHAUSTED)
        return false;
    bool damaged = error->kind == MAYFLY_ERROR_DAMAGED;

    char directory[PATH_MAX];
    path_directory(directory, path);
    int lock = files_lock_directory(directory, LOCK_EX, error);
    if (lock < 0)
        return mayfly_fail(error, error->kind, "%s; set MAYFLY_HOME to a folder that can be written",
                           error->message);
    bool ok = load(image, path, check, error); /* another may have built it meanwhile */
    if (!ok && error->kind != MAYFLY_ERROR_EXHAUSTED) {
        if (options->progress) {
            char line[256];
            snprintf(line, sizeof line, "%s %s of the image \"%s\"%s", damaged ? "Rebuilding" : "Building",
                     recipe->program ? "a starting point" : "the template", options->image,
                     damaged ? ", which was damaged" : "");
            options->progress(line);
        }
        draft_sweep(directory);
        files_visit(directory, remove_outdated, strrchr(path, '/') + 1);
        if (path_format(directory, "%s/" WORKING_SET_FOLDER, places_cache_directory()))
            files_visit(directory, remove_outdated, strrchr(path, '/') + 1);
        ok = template_build(image, options, recipe, path, error) && load(image, path, BLOB_ALWAYS, error);
        if (ok)
            working_set_record(image, options);
    }
    files_unlock(lock);
    return ok;
}

static bool apply_recipe(struct opened_image *image, const struct template_recipe *recipe,
                         struct mayfly_error *error)
{
    if (recipe->program) {
        buffer_clear(&image->runner);
        return true;
    }
    const char *preloads = recipe->suffix;
    if (*preloads && !image_check_runner(image, error))
        return false;
    for (size_t size; *preloads++; preloads += size) {
        size = strcspn(preloads, "+");
        buffer_append(&image->preloads, preloads, size);
        buffer_append_byte(&image->preloads, '\0');
    }
    return !image->preloads.failed || error_out_of_memory(error);
}

struct opened_image *template_open(const struct mayfly_pool_options *options,
                                   const struct template_recipe *recipe, enum blob_check check,
                                   struct mayfly_error *error)
{
    char path[PATH_MAX];
    struct opened_image *image = image_open(options->image, check, error);
    if (image && apply_recipe(image, recipe, error) &&
        template_path(path, image, options->image, recipe, error) &&
        load_or_build(image, options, recipe, path, check, error)) {
        working_set_load(image);
        return image;
    }
    image_drop(image);
    return NULL;
}
