/* Each fence is given a rank, and the last of those with the highest rank is the answer. */
#include "grader/answers/extract.h"

#include "common/report.h"
#include "grader/answers/borrow.h"
#include "grader/answers/correct.h"
#include "grader/answers/fences.h"
#include "grader/answers/marks.h"
#include "grader/answers/prompt.h"
#include "grader/answers/wanted.h"

#include <stdlib.h>

struct candidates {
    struct buffer text; /* their codes, one after another */
    struct candidate {
        size_t end; /* of its code in the text */
        enum fence_language language;
        bool is_aside; /* it is quoted or marked as text, so it gives way to another that fits as well */
    } * items;
    size_t count, capacity;
    bool skips_excerpt; /* one after the chosen would have won, but was taken for a quotation */
};

static void add(struct candidates *candidates, const struct fence *fence)
{
    if (fence->language == FENCE_OTHER || !range_size(range_trim(fence->body)))
        return;
    if (candidates->count == candidates->capacity) {
        candidates->capacity = 2 * candidates->capacity + 4;
        candidates->items =
            allocated(reallocarray(candidates->items, candidates->capacity, sizeof *candidates->items));
    }
    fence_append_code(&candidates->text, fence);
    candidates->items[candidates->count++] = (struct candidate){
        candidates->text.size, fence->language, fence->quotes || fence->language == FENCE_TEXT};
}

static bool starts_as_body(struct range code, const struct wanted *wanted)
{
    struct line line;
    return wanted->takes_body && syntax_next_line(&code, &line) && range_size(line.indent) > 1;
}

/* Text is most often what a program prints, so it counts only if it is plainly an answer. */
static void add_if_code(struct candidates *candidates, const struct fence *fence, struct wanted *wanted)
{
    struct buffer text = {0};
    if (fence->language == FENCE_TEXT)
        fence_append_code(&text, fence);
    struct range code = range_of(buffer_bytes(&text));
    if (fence->language != FENCE_TEXT || wanted_fit(wanted, code, NULL) >= FIT_BODY)
        add(candidates, fence);
    buffer_free(&text);
}

/* A model may put its whole reply, fences and all, in a fence of Markdown or in one with no language. */
static void add_with_inner(struct candidates *candidates, const struct fence *fence, struct wanted *wanted)
{
    size_t count = candidates->count;
    struct range body = fence->body;
    if (fence->language == FENCE_TEXT ||
        (fence->language == FENCE_UNMARKED && range_starts_with(range_trim(body), "```"))) {
        for (struct fence inner; fence_next(&body, &inner);)
            add_if_code(candidates, &inner, wanted);
    }
    if (candidates->count == count)
        add_if_code(candidates, fence, wanted);
}

/*
 * A prompt may end with an open fence. So if an answer has its code before its first mark, and that mark
 * names no language, the mark closes the prompt's fence. The exception is a mark that is followed by such
 * code again: then the text before it was a draft.
 */
static void take_fence_of_prompt(struct range *rest, struct wanted *wanted, struct candidates *candidates)
{
    struct range after = *rest;
    struct fence first;
    if (!fence_next(&after, &first) || !first.is_bare || first.indent)
        return;
    struct fence before = {.body = {rest->start, first.start}, .language = FENCE_PYTHON};
    enum fit fit = wanted_fit(wanted, before.body, NULL);
    if (fit < FIT_WHOLE && !starts_as_body(before.body, wanted))
        return;
    if (first.language == FENCE_UNMARKED && wanted_fit(wanted, first.body, NULL) >= (fit ?: FIT_PART))
        return;
    add(candidates, &before);
    rest->start = first.body.start;
}

/* An explanation may quote the first lines of the function that it follows. A shortened line is a change. */
static bool is_excerpt(struct range definition, struct range earlier)
{
    if (!definition.start || !earlier.start || !range_starts_with_range(earlier, definition))
        return false;
    struct range rest = {earlier.start + range_size(definition), earlier.end}, next;
    return syntax_next_token(&rest, &next) && range_is(next, "\n");
}

static size_t choose(struct candidates *candidates, const struct range *codes, struct wanted *wanted)
{
    size_t best = 0;
    unsigned best_rank = 0;
    struct range best_definition = {0};
    for (size_t i = 0; i < candidates->count; i++) {
        struct range definition = {0};
        enum fit fit = wanted_fit(wanted, codes[i], &definition);
        const struct candidate *candidate = &candidates->items[i];
        unsigned rank = 2 * (fit ? FENCE_PYTHON + fit : candidate->language) + !candidate->is_aside;
        if (rank < best_rank)
            continue;
        candidates->skips_excerpt = is_excerpt(definition, best_definition);
        if (candidates->skips_excerpt)
            continue;
        best = i;
        best_rank = rank;
        best_definition = definition;
    }
    return best;
}

/* A program may be defined in one fence, and started by a call in a later one. */
static void append_start(struct buffer *code, const struct range *codes, size_t count, size_t chosen)
{
    struct names defined = {0};
    struct range rest = codes[chosen], name, after;
    bool starts_itself = false;
    for (struct statement statement; syntax_next_statement(&rest, &statement);) {
        if (syntax_definition(statement.head, &name, &after))
            names_add(&defined, name);
        else if (!syntax_is_import(statement.head) && !syntax_assignment(statement.head, &name))
            starts_itself = true;
    }
    for (size_t i = chosen + 1; i < count && !starts_itself; i++) {
        rest = codes[i];
        for (struct line line; !starts_itself && syntax_next_line(&rest, &line);)
            starts_itself = syntax_next_token(&line.code, &name) && names_find(&defined, name);
        if (starts_itself) {
            buffer_append_byte(code, '\n');
            range_append(code, codes[i]);
        }
    }
    names_free(&defined);
}

/* A corrected helper may have needs of its own, which the imports and constants beside it then meet. */
static void append_completed(struct buffer *code, struct range *codes, size_t count, size_t chosen,
                             struct wanted *wanted)
{
    const struct problem *problem = wanted->problem;
    struct range provided = range_of(problem->shares_helpers ? problem->helpers : (struct mayfly_bytes){0});
    struct buffer whole = {0}, corrected = {0};
    borrow_append(&whole, codes, count, chosen, chosen, wanted_names(wanted), provided);
    size_t used = correct_append(&corrected, range_of(buffer_bytes(&whole)), codes + chosen + 1,
                                 count - chosen - 1, wanted);
    if (used) {
        struct range own = codes[chosen];
        codes[chosen] = range_of(buffer_bytes(&corrected));
        borrow_append(code, codes, count, chosen, chosen + used, wanted_names(wanted), provided);
        codes[chosen] = own;
    } else {
        range_append(code, range_of(buffer_bytes(&whole)));
    }
    buffer_free(&whole);
    buffer_free(&corrected);
}

static void append_best(struct buffer *code, struct candidates *candidates, struct wanted *wanted)
{
    struct range *codes = allocated(calloc(candidates->count, sizeof *codes));
    const char *text = buffer_data(&candidates->text);
    for (size_t i = 0; i < candidates->count; i++)
        codes[i] = marks_unwrap(
            (struct range){text + (i ? candidates->items[i - 1].end : 0), text + candidates->items[i].end});
    size_t chosen = candidates->count > 1 ? choose(candidates, codes, wanted) : 0;
    const struct problem *problem = wanted->problem;
    if (candidates->count == 1 || (problem->kind != PROBLEM_STDIN && code_is_body(codes[chosen]))) {
        range_append(code, codes[chosen]);
    } else {
        append_completed(code, codes, candidates->count, chosen, wanted);
        if (problem->kind == PROBLEM_STDIN)
            append_start(code, codes, candidates->count, chosen);
    }
    free(codes);
}

enum extracted extract_fence(struct buffer *code, struct range answer, const struct problem *problem)
{
    struct wanted wanted;
    wanted_start(&wanted, problem);
    struct candidates candidates = {0};
    take_fence_of_prompt(&answer, &wanted, &candidates);
    for (struct fence fence; fence_next(&answer, &fence);)
        add_with_inner(&candidates, &fence, &wanted);
    if (candidates.count)
        append_best(code, &candidates, &wanted);
    wanted_free(&wanted);
    buffer_free(&candidates.text);
    free(candidates.items);
    if (!candidates.count)
        return EXTRACTED_TEXT;
    return candidates.skips_excerpt ? EXTRACTED_FENCE_IN_DOUBT : EXTRACTED_FENCE;
}

struct range extract_tagged(struct range answer)
{
    answer.end = range_find(answer, "</code>") ?: answer.end;
    answer.end = range_find(answer, "\nEND SOLUTION") ?: answer.end;
    const char *tag = range_find(answer, "<code>");
    if (tag)
        answer.start = tag + strlen("<code>");
    return answer;
}
