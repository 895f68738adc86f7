/* Joins an answer's code to what its problem puts before it. */
#include "grader/answers/answer.h"

#include "grader/answers/extract.h"

bool answer_program(struct buffer *program, struct answer answer, const struct problem *problem, bool extract)
{
    struct buffer fence = {0};
    bool is_fenced = extract && extract_fence(&fence, answer.text, problem->entry_point);
    bool continues = !is_fenced && answer.kind == ANSWER_COMPLETION;
    struct mayfly_bytes code = is_fenced ? buffer_bytes(&fence) : answer.text;
    if (extract && problem->asks_for_tags)
        code = extract_tagged(code);
    buffer_append(program, problem->preamble.data, problem->preamble.size);
    if (continues)
        buffer_append(program, problem->prompt.data, problem->prompt.size);
    buffer_append(program, code.data, code.size);
    buffer_free(&fence);
    return continues;
}
