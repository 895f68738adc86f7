/* Defaults and ceilings for the limits of a call. */
#include "service/runtime/settings.h"

#include "common/fields.h"
#include "common/job_limits.h"
#include "common/template_images.h"
#include "service/runtime/errors.h"

#include <inttypes.h>
#include <math.h>

enum {
    DEFAULT_MAX_TIMEOUT_S = 3600,
    DEFAULT_MAX_MEMORY_MIB = 4096,
    SANDBOX_DISK_MIB = 10240,
    SANDBOX_PROCESSES = 1024,
    OUTPUT_CEILING_BYTES = 256 << 20,
};

struct settings settings = {
    .max_disk_mib = MAYFLY_DISK_MIB_MAX,
    .max_running = 256,
    .max_queue = 4096,
    .max_sandboxes = 1024,
    .max_paused_mib = UINT64_MAX,
    .max_life_s = 24 * 3600,
};

bool settings_settle(struct mayfly_error *error)
{
    const struct mayfly_limits *defaults = &settings.defaults.limits;
    settings.image_is_named = settings.defaults.pool.image != NULL;
    if (!settings.image_is_named)
        settings.defaults.pool.image = "python";
    if (!settings.max_memory_mib)
        settings.max_memory_mib = fmax(DEFAULT_MAX_MEMORY_MIB, defaults->memory_mib);
    if (!settings.max_timeout_s)
        settings.max_timeout_s =
            fmax(DEFAULT_MAX_TIMEOUT_S, fmax(defaults->timeout_s, defaults->wall_timeout_s));
    return settings_check_limits(defaults, error);
}

bool settings_check_limits(const struct mayfly_limits *limits, struct mayfly_error *error)
{
    uint64_t max_output = fmax(OUTPUT_CEILING_BYTES, settings.defaults.limits.max_output_bytes);
    double max_wall_s =
        mayfly_limits_complete((struct mayfly_limits){.timeout_s = settings.max_timeout_s}).wall_timeout_s;
    if (limits->memory_mib > settings.max_memory_mib)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "%u MiB of memory is more than this server's --max-memory of %" PRIu64,
                           limits->memory_mib, settings.max_memory_mib);
    if (limits->disk_mib > settings.max_disk_mib)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "%u MiB of disk is more than this server's --max-disk of %" PRIu64,
                           limits->disk_mib, settings.max_disk_mib);
    if (limits->timeout_s > settings.max_timeout_s)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "a timeout of %g s is more than this server's --max-timeout of %g",
                           limits->timeout_s, settings.max_timeout_s);
    if (limits->wall_timeout_s > max_wall_s)
        return mayfly_fail(
            error, MAYFLY_ERROR_INVALID,
            "a wall timeout of %g s is more than the %g that this server's --max-timeout allows",
            limits->wall_timeout_s, max_wall_s);
    if (limits->max_output_bytes > max_output)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "max_output may be at most %" PRIu64, max_output);
    return true;
}

bool settings_check_image(const char *image, struct mayfly_error *error)
{
    return !image_is_of_a_template(image) ||
           mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND,
                       "images whose names start with " TEMPLATE_IMAGE_PREFIX " serve only their templates");
}

bool settings_read_limits(yyjson_val *request, struct asked_limits *asked, struct mayfly_error *error)
{
    *asked = (struct asked_limits){settings.defaults.limits, settings.defaults.pool.image,
                                   json_get(request, "allow"), json_get(request, "image"),
                                   settings.defaults.has_disk || json_get(request, "disk_mib")};
    struct mayfly_limits *limits = &asked->limits;
    limits->network = NULL;
    limits->seeded = limits->seeded || json_get(request, "seed");
    if (!field_seconds(request, "timeout", &limits->timeout_s, error))
        return false;
    /* The operator's wall timeout must not cut short a longer timeout that the request gives. */
    if (json_get(request, "timeout") && limits->wall_timeout_s < limits->timeout_s)
        limits->wall_timeout_s = 0;

    SCOPED(string_list_free) struct string_list allow = {0};
    uint64_t memory_mib = limits->memory_mib, disk_mib = limits->disk_mib,
             max_processes = limits->max_processes;
    bool read =
        field_string(request, "image", &asked->image, error) &&
        (!asked->has_image || settings_check_image(asked->image, error)) &&
        field_seconds(request, "wall_timeout", &limits->wall_timeout_s, error) &&
        field_count(request, "memory_mib", LIMIT_MEMORY_MIB_MIN, MAYFLY_MEMORY_MIB_MAX, &memory_mib, error) &&
        field_count(request, "disk_mib", 0, MAYFLY_DISK_MIB_MAX, &disk_mib, error) &&
        field_count(request, "max_processes", LIMIT_PROCESSES_MIN, MAYFLY_PROCESSES_MAX, &max_processes,
                    error) &&
        field_count(request, "max_output", 1, LIMIT_OUTPUT_BYTES_MAX, &limits->max_output_bytes, error) &&
        field_count(request, "seed", 0, UINT64_MAX, &limits->seed, error) &&
        field_strings(request, "allow", &allow, error);
    limits->memory_mib = memory_mib;
    limits->disk_mib = disk_mib;
    limits->max_processes = max_processes;
    return read && settings_check_limits(limits, error);
}

void settings_complete_limits(struct mayfly_limits *limits)
{
    if (!limits->timeout_s)
        limits->timeout_s = fmin(MAYFLY_DEFAULT_TIMEOUT_S, settings.max_timeout_s);
    if (!limits->memory_mib)
        limits->memory_mib = fmin(MAYFLY_DEFAULT_MEMORY_MIB, settings.max_memory_mib);
    *limits = mayfly_limits_complete(*limits);
}

bool settings_is_small_image(const char *image)
{
    return strcmp(image, "python") == 0 || strcmp(image, "data") == 0;
}

static void ignore_language(void *context, const char *entry)
{
    (void)context, (void)entry;
}

const char *settings_image_with_packages(void)
{
    struct mayfly_error absence;
    const char *image = settings.defaults.pool.image;
    bool has_data =
        strcmp(image, "python") == 0 && mayfly_image_languages("data", ignore_language, NULL, &absence);
    return has_data ? "data" : image;
}

void settings_equip_sandbox(struct mayfly_limits *limits, const char *image, bool has_disk)
{
    if (settings_is_small_image(image))
        return;
    if (!has_disk)
        limits->disk_mib = fmin(SANDBOX_DISK_MIB, settings.max_disk_mib);
    if (!limits->max_processes)
        limits->max_processes = SANDBOX_PROCESSES;
}
