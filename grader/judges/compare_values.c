/* Compares a returned value with the expected one, in the forms that the problem allows. */
#include "grader/judges/compare.h"

#include "grader/formats/equality.h"

#include <string.h>

/* verl prints a string as it is, and compares the two texts without their last newlines. */
static struct mayfly_bytes without_last_newlines(struct mayfly_bytes text)
{
    while (text.size && ((const char *)text.data)[text.size - 1] == '\n')
        text.size--;
    return text;
}

static bool same_bare_string(struct mayfly_bytes expected, yyjson_val *actual)
{
    struct mayfly_bytes wanted = without_last_newlines(expected),
                        given = without_last_newlines(json_get_bytes(actual));
    return yyjson_is_str(actual) && wanted.size == given.size &&
           (!given.size || memcmp(wanted.data, given.data, given.size) == 0);
}

bool compare_values(struct mayfly_bytes expected, struct mayfly_bytes actual, const struct comparison *how)
{
    struct mayfly_error ignored;
    yyjson_doc *expected_document = json_parse(expected, &ignored);
    yyjson_doc *actual_document = json_parse(actual, &ignored);
    yyjson_val *wanted = yyjson_doc_get_root(expected_document),
               *given = yyjson_doc_get_root(actual_document);
    bool same = wanted && given && values_are_equal(wanted, given, how->tolerance);
    if (!same && given && how->unwrap && yyjson_arr_size(wanted) == 1)
        same = values_are_equal(yyjson_arr_get_first(wanted), given, how->tolerance);
    same = same || (how->bare && same_bare_string(expected, given));
    yyjson_doc_free(expected_document);
    yyjson_doc_free(actual_document);
    return same;
}
