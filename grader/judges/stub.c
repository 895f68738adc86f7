/* Python has to parse the problem's texts, so a VM writes the stub. */
#include "grader/judges/stub.h"

#include "grader/judges/judge.h"

static void append_part(struct buffer *text, struct mayfly_bytes part, char separator)
{
    if (!part.size)
        return;
    buffer_append(text, part.data, part.size);
    buffer_append_byte(text, separator);
}

bool stub_write(struct buffer *stub, struct mayfly_pool *pool, const struct grade_options *options,
                struct problem *problem, struct mayfly_bytes reference, struct mayfly_error *error)
{
    struct buffer test = {0}, names = {0};
    append_part(&test, problem->test, '\n');
    append_part(&names, problem->entry_point, ' ');
    for (size_t i = 0; problem->tests && i < problem->test_count; i++) {
        append_part(&test, problem->tests[i].script, '\n');
        append_part(&names, problem->tests[i].function, ' ');
    }
    struct grading grading = {.pool = pool, .options = options, .problem = problem};
    struct mayfly_message request =
        GUEST_MESSAGE("grade.stub", buffer_bytes(&test), guest_flag(problem->shape == TEST_ASSERTION_LIST),
                      problem->helpers, reference, buffer_bytes(&names));
    struct mayfly_error cause;
    bool needs_nothing = !test.size && !names.size; /* a stdin program that prints nothing is empty */
    bool written = needs_nothing || judge_ask(&grading, request, stub, &cause) ||
                   mayfly_fail(error, cause.kind, "no stub could be written for it: %s", cause.message);
    buffer_free(&test);
    buffer_free(&names);
    return written;
}
