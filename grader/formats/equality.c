/* yyjson_equals would compare the texts of numbers, and take quadratic time on an object. */
#include "grader/formats/equality.h"

#include "common/report.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Returns a copy of a number's text, or NULL for any other value. */
static char *number_text(yyjson_val *value)
{
    if (yyjson_is_bool(value))
        return allocated(strdup(yyjson_is_true(value) ? "1" : "0"));
    if (!yyjson_is_raw(value))
        return NULL;
    bool negative_zero = yyjson_get_len(value) == 2 && memcmp(yyjson_get_raw(value), "-0", 2) == 0;
    return allocated(strndup(yyjson_get_raw(value) + negative_zero, yyjson_get_len(value) - negative_zero));
}

static bool is_integer(const char *number)
{
    return !number[strspn(number, "-0123456789")];
}

static bool same_number(const char *expected, const char *actual, double tolerance)
{
    if (strcmp(expected, actual) == 0)
        return true;
    if (is_integer(expected) && is_integer(actual))
        return false;
    double wanted = strtod(expected, NULL), given = strtod(actual, NULL);
    if (wanted != given) {
        double scale = is_integer(expected) ? 1 : fmax(1, fabs(wanted));
        return isfinite(wanted) && fabs(given - wanted) <= tolerance * scale * (1 + 1e-9);
    }
    if (!is_integer(expected) && !is_integer(actual))
        return true;
    char exact[320]; /* an integer may round to a float that it does not equal */
    snprintf(exact, sizeof exact, "%.0f", wanted + 0.0);
    return strcmp(exact, is_integer(expected) ? expected : actual) == 0;
}

static bool same_items(yyjson_val *expected, yyjson_val *actual, double tolerance)
{
    yyjson_arr_iter given = yyjson_arr_iter_with(actual);
    size_t index, count;
    yyjson_val *wanted;
    yyjson_arr_foreach (expected, index, count, wanted) {
        if (!values_are_equal(wanted, yyjson_arr_iter_next(&given), tolerance))
            return false;
    }
    return true;
}

static int order_names(yyjson_val *first, yyjson_val *second)
{
    size_t size = yyjson_get_len(first);
    if (size != yyjson_get_len(second))
        return size < yyjson_get_len(second) ? -1 : 1;
    return memcmp(yyjson_get_str(first), yyjson_get_str(second), size);
}

/* Keys that repeat, as those of {1: a, "1": b} do in JSON, keep their order. */
static int order_keys(const void *first, const void *second)
{
    yyjson_val *left = *(yyjson_val *const *)first, *right = *(yyjson_val *const *)second;
    return order_names(left, right) ?: (left > right) - (left < right);
}

/* Sorting needs no hash, so a sample cannot choose keys that make it slow. */
static yyjson_val **sorted_keys(yyjson_val *object)
{
    yyjson_val **keys = allocated(calloc(yyjson_obj_size(object) + 1, sizeof(yyjson_val *)));
    yyjson_obj_iter members = yyjson_obj_iter_with(object);
    size_t count = 0;
    while ((keys[count] = yyjson_obj_iter_next(&members)))
        count++;
    qsort(keys, count, sizeof(yyjson_val *), order_keys);
    return keys;
}

static bool same_members(yyjson_val *expected, yyjson_val *actual, double tolerance)
{
    yyjson_val **wanted = sorted_keys(expected), **given = sorted_keys(actual);
    bool same = true;
    for (size_t i = 0; same && wanted[i]; i++)
        same = order_names(wanted[i], given[i]) == 0 &&
               values_are_equal(yyjson_obj_iter_get_val(wanted[i]), yyjson_obj_iter_get_val(given[i]),
                                tolerance);
    free(wanted);
    free(given);
    return same;
}

bool values_are_equal(yyjson_val *expected, yyjson_val *actual, double tolerance)
{
    if (yyjson_is_raw(expected) || yyjson_is_bool(expected)) {
        char *wanted = number_text(expected), *given = number_text(actual);
        bool same = wanted && given && same_number(wanted, given, tolerance);
        free(wanted);
        free(given);
        return same;
    }
    if (yyjson_get_type(expected) != yyjson_get_type(actual) ||
        yyjson_get_len(expected) != yyjson_get_len(actual))
        return false;
    if (yyjson_is_arr(expected))
        return same_items(expected, actual, tolerance);
    if (yyjson_is_obj(expected))
        return same_members(expected, actual, tolerance);
    return yyjson_is_null(expected) || yyjson_equals(expected, actual);
}
