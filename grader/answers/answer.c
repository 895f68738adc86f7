/* Joins an answer's code to what its problem puts before it. */
#include "grader/answers/answer.h"

#include "grader/answers/fences.h"
#include "grader/answers/main_calls.h"
#include "grader/answers/marks.h"
#include "grader/answers/patch.h"
#include "grader/answers/prompt.h"
#include "grader/answers/turn.h"

/* An empty program could pass a test. This one fails them all, and says why. */
#define NO_ANSWER "raise RuntimeError('the reasoning never ends, so there is no answer')\n"

#define SHORTER_FENCE                                                                                        \
    "a later fence has only the first lines of the graded code, and was taken for a quotation"

/*
 * A completion is appended to its prompt as it is, as the harnesses do. A chat model may write the whole
 * function again instead, which can follow only a prompt that is valid Python by itself.
 */
static bool continues_as_it_is(struct range code, const struct problem *problem, bool extract)
{
    struct unfinished function;
    struct line first;
    if (!extract || !prompt_unfinished(problem, &function))
        return true;
    struct range rest = code;
    size_t indent = syntax_next_line(&rest, &first) ? range_size(first.indent) : 0;
    if (indent && (function.is_begun || indent == range_size(function.indent)))
        return true;
    return !indent && !function.is_empty && !code_returns(code);
}

/* Returns whether the prompt was put before the code. */
static bool append_code(struct buffer *program, struct range code, const struct problem *problem,
                        bool extract)
{
    struct unfinished function;
    if (prompt_unfinished(problem, &function) && code_is_body(code) && !code_defines(code, function.name)) {
        prompt_join(program, problem, &function, code);
        return true;
    }
    /* Where the answer is put inside other code, it may mean its indentation. */
    if (extract && !problem->preamble.size && !problem->asks_for_tags && !code_returns(code))
        code_append_dedented(program, code);
    else
        range_append(program, code);
    return false;
}

enum extracted answer_extract(struct buffer *code, struct range text, const struct problem *problem)
{
    text = turn_of_model(text);
    if (!marks_drop_reasoning(&text))
        return EXTRACTED_NOTHING;
    struct buffer fence = {0};
    enum extracted found = extract_fence(&fence, text, problem);
    text = found == EXTRACTED_TEXT ? marks_unwrap(text) : range_of(buffer_bytes(&fence));
    main_calls_append_without(code, problem->asks_for_tags ? extract_tagged(text) : text);
    buffer_free(&fence);
    return found;
}

static bool has_other_fence(struct range text)
{
    text = turn_of_model(text);
    marks_drop_reasoning(&text);
    for (struct fence fence; fence_next_of_any(&text, &fence);)
        if (fence.language == FENCE_OTHER)
            return true;
    return false;
}

struct assembly answer_program(struct buffer *program, struct answer answer, const struct problem *problem,
                               bool extract)
{
    struct range code = range_without_bom(range_of(answer.text));
    struct buffer extracted = {0};
    bool continues = answer.kind == ANSWER_COMPLETION;
    const char *warning = NULL;
    extract |= answer.is_raw;
    if (problem->kind == PROBLEM_REPOSITORY) {
        (extract ? patch_extract : range_append)(program, code);
        return (struct assembly){0};
    }
    if (extract) {
        enum extracted found = answer_extract(&extracted, code, problem);
        if (found == EXTRACTED_NOTHING) {
            buffer_append_string(program, NO_ANSWER);
            return (struct assembly){0};
        }
        if (found == EXTRACTED_FENCE_IN_DOUBT)
            warning = SHORTER_FENCE;
        else if (found == EXTRACTED_TEXT && has_other_fence(code))
            warning = ANSWER_IN_OTHER_LANGUAGE;
        code = range_of(buffer_bytes(&extracted));
        continues = continues && found == EXTRACTED_TEXT;
    }

    range_append(program, range_of(problem->preamble));
    if (continues && problem->prompt.size && continues_as_it_is(code, problem, extract)) {
        range_append(program, range_without_bom(range_of(problem->prompt)));
        range_append(program, code);
    } else {
        continues = append_code(program, code, problem, extract);
    }
    buffer_free(&extracted);
    return (struct assembly){.has_prompt = continues, .warning = warning};
}

bool answer_lacks_prompt(struct answer answer, const struct problem *problem)
{
    struct range code = range_without_bom(range_of(answer.text)), rest = code;
    struct line first;
    return answer.kind == ANSWER_COMPLETION && problem->shares_helpers && !problem->prompt.size &&
           syntax_next_line(&rest, &first) && range_size(first.indent) > 1 && !range_find(code, "```") &&
           !code_defines(code, range_of(problem->entry_point));
}
