/* A sample writes both its diff and its JUnit report. A diff that is written again must name the same files.
 */
#include "grader/answers/patch.h"
#include "grader/judges/junit.h"
#include "grader/judges/protect.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_rewriting(const struct diff *diff)
{
    struct buffer text = {0};
    struct diff again;
    struct mayfly_error error;
    diff_write(&text, diff, false);
    bool is_read = diff_read(&again, range_of(buffer_bytes(&text)), &error);
    for (size_t i = 0; is_read && i < again.count; i++) {
        if (!diff_touches(diff, again.files[i].path.data))
            abort();
    }
    diff_free(&again);
    buffer_free(&text);
}

static void read_diff(struct range text)
{
    struct diff diff;
    struct mayfly_error error;
    if (diff_read(&diff, text, &error)) {
        const struct protect_rules rules = {.test_patch = &(struct diff){0}, .has_usual = true};
        const char *path;
        for (size_t i = 0; i < diff.count; i++)
            diff.files[i].is_dropped = protect_decide(&rules, &diff.files[i], &path) == PROTECT_FILE;
        check_rewriting(&diff);
    }
    diff_free(&diff);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct mayfly_bytes input = {data, size};
    struct buffer extracted = {0};
    read_diff(range_of(input));
    patch_extract(&extracted, range_of(input));
    buffer_free(&extracted);

    struct junit junit;
    junit_start(&junit, NULL);
    junit_add(&junit, input);
    junit_free(&junit);
    return 0;
}
