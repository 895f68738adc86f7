/* Defaults and ceilings for the limits of a call. */
#include "service/runtime/settings.h"

#include "common/job_limits.h"
#include "service/runtime/errors.h"

#include <inttypes.h>

enum {
    DEFAULT_TIMEOUT_S = 30,
    DEFAULT_MEMORY_MIB = 512,
    DEFAULT_OUTPUT_BYTES = 16 << 20,
    DEFAULT_MAX_TIMEOUT_S = 3600,
    DEFAULT_MAX_MEMORY_MIB = 4096,
    OUTPUT_CEILING_BYTES = 256 << 20,
};

struct settings settings = {
    .max_running = 256,
    .max_queue = 4096,
    .max_sandboxes = 1024,
    .max_life_s = 24 * 3600,
};

static double larger(double first, double second)
{
    return first > second ? first : second;
}

static double smaller(double first, double second)
{
    return first < second ? first : second;
}

bool settings_settle(struct mayfly_error *error)
{
    const struct mayfly_limits *defaults = &settings.defaults.limits;
    if (!settings.defaults.pool.image)
        settings.defaults.pool.image = "python";
    if (!settings.max_memory_mib)
        settings.max_memory_mib = larger(DEFAULT_MAX_MEMORY_MIB, defaults->memory_mib);
    if (!settings.max_timeout_s)
        settings.max_timeout_s =
            larger(DEFAULT_MAX_TIMEOUT_S, larger(defaults->timeout_s, defaults->wall_timeout_s));
    return settings_check_limits(defaults, error);
}

bool settings_check_limits(const struct mayfly_limits *limits, struct mayfly_error *error)
{
    uint64_t max_output = larger(OUTPUT_CEILING_BYTES, settings.defaults.limits.max_output_bytes);
    double max_wall_s = 2 * settings.max_timeout_s + 1;
    if (limits->memory_mib > settings.max_memory_mib)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "%u MiB of memory is more than this server's --max-memory of %" PRIu64,
                           limits->memory_mib, settings.max_memory_mib);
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

bool settings_read_limits(yyjson_val *request, struct asked_limits *asked, struct mayfly_error *error)
{
    *asked = (struct asked_limits){settings.defaults.limits, settings.defaults.pool.image,
                                   json_get(request, "allow")};
    asked->limits.network = NULL;
    SCOPED(string_list_free) struct string_list allow = {0};
    return limits_read_json(request, &asked->limits, &asked->image, &allow, error) &&
           settings_check_limits(&asked->limits, error);
}

void settings_complete_limits(struct mayfly_limits *limits)
{
    if (!limits->timeout_s)
        limits->timeout_s = smaller(DEFAULT_TIMEOUT_S, settings.max_timeout_s);
    if (!limits->wall_timeout_s)
        limits->wall_timeout_s = 2 * limits->timeout_s + 1;
    if (!limits->memory_mib)
        limits->memory_mib = smaller(DEFAULT_MEMORY_MIB, settings.max_memory_mib);
    if (!limits->max_output_bytes)
        limits->max_output_bytes = DEFAULT_OUTPUT_BYTES;
}
