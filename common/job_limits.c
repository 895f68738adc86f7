/* Reads the limits of a request. */
#include "common/job_limits.h"

#include <inttypes.h>

static bool read_seconds(yyjson_val *object, const char *key, double *seconds, struct mayfly_error *error)
{
    yyjson_val *value = json_get(object, key);
    if (!value || (json_get_double(value, seconds) && *seconds > 0 && *seconds <= LIMIT_SECONDS_MAX))
        return true;
    return mayfly_fail(error, MAYFLY_ERROR_INVALID, "%s must be a number of seconds above 0 and at most %d",
                       key, LIMIT_SECONDS_MAX);
}

static bool read_count(yyjson_val *object, const char *key, uint64_t minimum, uint64_t maximum,
                       uint64_t *count, struct mayfly_error *error)
{
    yyjson_val *value = json_get(object, key);
    if (!value || (json_get_uint64(value, count) && *count >= minimum && *count <= maximum))
        return true;
    return mayfly_fail(error, MAYFLY_ERROR_INVALID, "%s must be a whole number from %" PRIu64 " to %" PRIu64,
                       key, minimum, maximum);
}

static bool read_allow(yyjson_val *list, struct string_list *allow, struct mayfly_error *error)
{
    bool valid = !list || yyjson_is_arr(list);
    size_t index, count;
    yyjson_val *entry;
    yyjson_arr_foreach (list, index, count, entry)
        valid = valid && json_get_c_string(entry);
    if (!valid)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "allow must be a list of strings, each HOST[:PORT]");
    yyjson_arr_foreach (list, index, count, entry)
        string_list_add(allow, json_get_c_string(entry));
    return true;
}

bool limits_read_json(yyjson_val *object, struct mayfly_limits *limits, const char **image,
                      struct string_list *allow, struct mayfly_error *error)
{
    yyjson_val *name = json_get(object, "image");
    if (name && !json_get_c_string(name))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "image must be a string");
    if (name)
        *image = json_get_c_string(name);

    if (!read_seconds(object, "timeout", &limits->timeout_s, error))
        return false;
    if (json_get(object, "timeout") && limits->wall_timeout_s > 0 &&
        limits->wall_timeout_s < limits->timeout_s)
        limits->wall_timeout_s = 0;

    uint64_t memory_mib = limits->memory_mib;
    if (!read_seconds(object, "wall_timeout", &limits->wall_timeout_s, error) ||
        !read_count(object, "memory_mib", LIMIT_MEMORY_MIB_MIN, LIMIT_MEMORY_MIB_MAX, &memory_mib, error) ||
        !read_count(object, "max_output", 1, LIMIT_OUTPUT_BYTES_MAX, &limits->max_output_bytes, error) ||
        !read_count(object, "seed", 0, UINT64_MAX, &limits->seed, error))
        return false;
    limits->memory_mib = memory_mib;
    limits->seeded = limits->seeded || json_get(object, "seed");
    return read_allow(json_get(object, "allow"), allow, error);
}
