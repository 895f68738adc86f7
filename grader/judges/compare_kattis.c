/* Compares two outputs by the rules of Kattis's default output validator. */
#include "grader/judges/compare.h"

#include "common/report.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

/* Takes the white space, or else the token, at the start of `text`. */
static struct mayfly_bytes take_run(struct mayfly_bytes *text, bool of_space)
{
    const unsigned char *data = text->data;
    size_t size = 0;
    while (size < text->size && !isspace(data[size]) == !of_space)
        size++;
    struct mayfly_bytes run = {0};
    bytes_split(text, &run, size);
    return run;
}

static bool are_alike(struct mayfly_bytes first, struct mayfly_bytes second, bool heeds_case)
{
    const unsigned char *one = first.data, *other = second.data;
    for (size_t i = 0; first.size == second.size && i < first.size; i++) {
        if (one[i] != other[i] && (heeds_case || tolower(one[i]) != tolower(other[i])))
            return false;
    }
    return first.size == second.size;
}

static bool read_number(struct buffer *copy, struct mayfly_bytes token, double *number)
{
    buffer_truncate(copy, 0);
    buffer_append(copy, token.data, token.size);
    char *end;
    *number = strtod(buffer_data(copy), &end);
    return token.size && end == copy->data + token.size && isfinite(*number);
}

bool compare_kattis(struct mayfly_bytes expected, struct mayfly_bytes actual,
                    const struct validator_rules *rules)
{
    SCOPED(buffer_free) struct buffer copy = {0};
    while (expected.size || actual.size) {
        if (!are_alike(take_run(&expected, true), take_run(&actual, true), true) && rules->heeds_space)
            return false;
        struct mayfly_bytes wanted = take_run(&expected, false), given = take_run(&actual, false);
        if (are_alike(wanted, given, true))
            continue;
        double right, number;
        if (!rules->has_tolerance || !read_number(&copy, wanted, &right)) {
            if (!are_alike(wanted, given, rules->heeds_case))
                return false;
        } else if (!read_number(&copy, given, &number) ||
                   fabs(right - number) >
                       fmax(rules->absolute_tolerance, rules->relative_tolerance * fabs(right))) {
            return false;
        }
    }
    return true;
}
