/* Reads the members of JSON objects. */
#include "common/fields.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/job_limits.h"
#include "common/report.h"

static bool must_be(const char *key, const char *what, struct mayfly_error *error)
{
    return mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"%s\" must be %s", key, what);
}

bool field_required(yyjson_val *object, const char *key, struct mayfly_error *error)
{
    return json_get(object, key) || must_be(key, "given", error);
}

bool field_bool(yyjson_val *object, const char *key, bool *value, struct mayfly_error *error)
{
    yyjson_val *member = json_get(object, key);
    if (!member)
        return true;
    *value = yyjson_get_bool(member);
    return yyjson_is_bool(member) || must_be(key, "true or false", error);
}

bool field_bytes(yyjson_val *object, const char *key, struct mayfly_bytes *value, struct mayfly_error *error)
{
    yyjson_val *member = json_get(object, key);
    if (!member)
        return true;
    *value = json_get_bytes(member);
    return yyjson_is_str(member) || must_be(key, "a string", error);
}

bool field_string(yyjson_val *object, const char *key, const char **value, struct mayfly_error *error)
{
    yyjson_val *member = json_get(object, key);
    if (!member)
        return true;
    const char *string = json_get_c_string(member);
    if (!string)
        return must_be(key, "a string without NUL", error);
    *value = string;
    return true;
}

bool field_number(yyjson_val *object, const char *key, double minimum, double maximum, double *value,
                  struct mayfly_error *error)
{
    yyjson_val *member = json_get(object, key);
    return !member || (json_get_double(member, value) && *value >= minimum && *value <= maximum) ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"%s\" must be a number from %.10g to %.10g", key,
                       minimum, maximum);
}

bool field_seconds(yyjson_val *object, const char *key, double *value, struct mayfly_error *error)
{
    yyjson_val *member = json_get(object, key);
    return !member || (json_get_double(member, value) && *value > 0 && *value <= LIMIT_SECONDS_MAX) ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID,
                       "\"%s\" must be a number of seconds above 0 and at most %d", key, LIMIT_SECONDS_MAX);
}

bool field_count(yyjson_val *object, const char *key, uint64_t minimum, uint64_t maximum, uint64_t *value,
                 struct mayfly_error *error)
{
    yyjson_val *member = json_get(object, key);
    return !member || (json_get_uint64(member, value) && *value >= minimum && *value <= maximum) ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID,
                       "\"%s\" must be a whole number from %" PRIu64 " to %" PRIu64, key, minimum, maximum);
}

bool field_object(yyjson_val *object, const char *key, yyjson_val **value, struct mayfly_error *error)
{
    yyjson_val *member = json_get(object, key);
    if (!member)
        return true;
    *value = member;
    return yyjson_is_obj(member) || must_be(key, "an object", error);
}

bool field_strings(yyjson_val *object, const char *key, struct string_list *list, struct mayfly_error *error)
{
    yyjson_val *member = json_get(object, key), *item;
    if (member && !yyjson_is_arr(member))
        return must_be(key, "an array of strings", error);
    size_t index, count;
    yyjson_arr_foreach (member, index, count, item) {
        if (!json_get_c_string(item))
            return must_be(key, "an array of strings without NUL", error);
        string_list_add(list, json_get_c_string(item));
    }
    return true;
}

bool field_string_map(yyjson_val *object, const char *key, yyjson_val **value, struct mayfly_error *error)
{
    if (!field_object(object, key, value, error))
        return false;
    size_t index, count;
    yyjson_val *map = json_get(object, key), *name, *item;
    yyjson_obj_foreach (map, index, count, name, item) {
        if (!json_get_c_string(name) || !json_get_c_string(item))
            return must_be(key, "an object of strings without NUL", error);
    }
    return true;
}

bool field_environment(yyjson_val *object, const char *key, yyjson_val **value, struct mayfly_error *error)
{
    enum {
        VARIABLES_MAX = 1024
    };
    if (!field_string_map(object, key, value, error))
        return false;
    size_t index, count;
    yyjson_val *map = json_get(object, key), *name, *item;
    yyjson_obj_foreach (map, index, count, name, item) {
        if (count > VARIABLES_MAX)
            return must_be(key, "an object of at most 1024 variables", error);
        if (!yyjson_get_len(name) || strchr(yyjson_get_str(name), '='))
            return must_be(key, "an object whose names are not empty and hold no '='", error);
    }
    return true;
}

void environment_add(struct string_list *list, yyjson_val *environment)
{
    size_t index, count;
    yyjson_val *name, *value;
    yyjson_obj_foreach (environment, index, count, name, value) {
        struct buffer entry = {0};
        buffer_printf(&entry, "%s=%s", yyjson_get_str(name), yyjson_get_str(value));
        string_list_add(list, entry.data);
    }
}

char *value_keep(yyjson_val *value, const char *absent)
{
    if (!value)
        return allocated(strdup(absent));
    struct buffer text = {0};
    json_write_value(&text, value, JSON_ASCII);
    return text.data;
}

yyjson_doc *value_revive(const char *kept)
{
    struct mayfly_error error;
    return allocated(json_parse(bytes_of_string(kept), &error));
}

void document_free(yyjson_doc **document)
{
    yyjson_doc_free(*document);
}
