/* Reads JUnit's XML reports. They come from the sample's VM, so they may hold anything. */
#ifndef GRADER_JUDGES_JUNIT_H
#define GRADER_JUDGES_JUNIT_H

#include "common/json.h"

/* If several tests have one name, the name has the last of these that any of them has. */
enum junit_result {
    JUNIT_ABSENT,
    JUNIT_PASSED,
    JUNIT_SKIPPED,
    JUNIT_FAILED,
    JUNIT_RESULT_COUNT
};

struct junit {
    size_t counts[JUNIT_RESULT_COUNT]; /* of all the tests that were read */
    struct junit_name *names;          /* sorted, with an entry for each way to spell a wanted name */
    size_t name_count;
    enum junit_result *results; /* of the wanted names, in their order */
};

/* `wanted` is a list of tests' names, or NULL. */
void junit_start(struct junit *junit, yyjson_val *wanted);
void junit_free(struct junit *junit);

/* Adds the tests of one report. Returns NULL, or else why it cannot be read. */
const char *junit_add(struct junit *junit, struct mayfly_bytes report);

#endif
