#include "grader/judges/libraries.h"

#include "common/fields.h"

#include <regex.h>

/* A sample may have written the text, so the time that is spent on it has a bound. */
#define TEXT_BYTES_MAX (16 * 1024)

void libraries_find_missing(const struct language *language, struct mayfly_bytes text, struct buffer *name)
{
    SCOPED(buffer_free) struct buffer start = {0};
    buffer_append(&start, text.data, text.size < TEXT_BYTES_MAX ? text.size : TEXT_BYTES_MAX);
    yyjson_arr_iter signs = yyjson_arr_iter_with(language_get(language, "missing_library"));
    for (yyjson_val *sign; start.size && !name->size && (sign = yyjson_arr_iter_next(&signs));) {
        regex_t pattern;
        regmatch_t groups[2];
        if (!yyjson_is_str(sign) || regcomp(&pattern, yyjson_get_str(sign), REG_EXTENDED) != 0)
            continue;
        if (regexec(&pattern, buffer_data(&start), 2, groups, 0) == 0 && groups[1].rm_so >= 0)
            buffer_append(name, buffer_data(&start) + groups[1].rm_so, groups[1].rm_eo - groups[1].rm_so);
        regfree(&pattern);
    }
}
