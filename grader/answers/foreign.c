/* As for Python, the last of the fences with the highest rank is the answer. Only that one fence is used. */
#include "grader/answers/foreign.h"

#include "grader/answers/fences.h"
#include "grader/answers/fitness.h"
#include "grader/answers/marks.h"
#include "grader/answers/turn.h"

/* To look for a quotation takes a scan of the chosen fence. */
#define QUOTATIONS_MAX 64

#define SKIPS_QUOTATION "a later fence has only a part of the graded code, and was taken for a quotation"

enum tag {
    TAG_TEXT,
    TAG_OTHER_LANGUAGE,
    TAG_UNMARKED,
    TAG_OWN_LANGUAGE,
    TAG_COUNT
};

struct choice {
    const struct scaffold *scaffold;
    const struct language *language;
    bool is_program; /* it is for tests of stdin */
    struct buffer code;
    unsigned rank, comparisons;
    bool skips_quotation;
};

/* A fence that may be in the language is ranked by its fitness, and then by its tag. */
static unsigned rank_of(const struct choice *choice, const struct fence *fence, struct range code)
{
    enum tag tag = language_is_called(choice->language, range_bytes(fence->name)) ? TAG_OWN_LANGUAGE
                   : fence->language == FENCE_UNMARKED                            ? TAG_UNMARKED
                   : fence->language == FENCE_TEXT                                ? TAG_TEXT
                                                                                  : TAG_OTHER_LANGUAGE;
    if (tag == TAG_OTHER_LANGUAGE)
        return tag;
    unsigned fitness = (choice->is_program ? fitness_of_program
                                           : fitness_of_function)(choice->scaffold, choice->language, code);
    if (tag == TAG_TEXT && fitness < FITNESS_WHOLE)
        return 0;
    /* A command follows the script that it runs, and what a script prints follows it too, with no tag. */
    if (fitness == FITNESS_ASIDE)
        return choice->rank == TAG_UNMARKED ? 0 : tag;
    return fitness == FITNESS_UNKNOWN && tag == TAG_UNMARKED ? tag : fitness * TAG_COUNT + tag;
}

/* Where nothing shows that a fence is the answer, a much shorter one is taken for an example of its use. */
static void consider(struct choice *choice, const struct fence *fence)
{
    struct buffer code = {0};
    fence_append_code(&code, fence);
    struct range text = range_of(buffer_bytes(&code));
    unsigned rank = rank_of(choice, fence, text);
    bool is_fit = rank >= FITNESS_PART * TAG_COUNT;
    bool is_example = rank == choice->rank && !is_fit && 2 * code.size < choice->code.size;
    bool wins = rank && rank >= choice->rank && !is_example && range_size(range_trim(text));
    if (wins && is_fit && rank / TAG_COUNT == choice->rank / TAG_COUNT) {
        choice->skips_quotation =
            choice->comparisons++ < QUOTATIONS_MAX &&
            fitness_is_quotation(choice->scaffold, text, range_of(buffer_bytes(&choice->code)));
        wins = !choice->skips_quotation;
    }
    buffer_free(wins ? &choice->code : &code);
    if (wins) {
        choice->code = code;
        choice->rank = rank;
        choice->skips_quotation = false;
    }
}

/* A prompt may end with an open fence, which the answer's first mark then closes. */
static bool closes_fence_of_prompt(const struct scaffold *scaffold, const struct fence *fence,
                                   struct range before)
{
    if (!fence->is_bare || fence->language != FENCE_UNMARKED ||
        scaffold_is_answered_by(scaffold, fence->body))
        return false;
    return !range_size(range_trim(fence->body)) || scaffold_is_answered_by(scaffold, before) ||
           (scaffold->prompt_depth > 0 && outline_depth(&scaffold->notation, before) < 0);
}

/* Returns the code, which is in the choice if a fence was chosen. */
static struct range find_code(struct choice *choice, struct range text)
{
    struct range rest = text;
    struct fence fence;
    for (bool is_first = true; fence_next_of_any(&rest, &fence); is_first = false) {
        struct range before = {text.start, fence.start}, body = fence.body;
        if (is_first && closes_fence_of_prompt(choice->scaffold, &fence, before))
            return before;
        bool has_inner = false;
        for (struct fence inner; fence.language == FENCE_TEXT && fence_next_of_any(&body, &inner);
             has_inner = true)
            consider(choice, &inner);
        if (!has_inner)
            consider(choice, &fence);
    }
    return choice->rank ? range_of(buffer_bytes(&choice->code)) : marks_unwrap(text);
}

static bool cut_at_stop(struct range *code, yyjson_val *stop_tokens)
{
    const char *end = code->end;
    size_t index, count;
    yyjson_val *item;
    yyjson_arr_foreach (stop_tokens, index, count, item) {
        struct mayfly_bytes stop = json_get_bytes(item);
        const char *found = stop.size ? memmem(code->start, end - code->start, stop.data, stop.size) : NULL;
        code->end = found && found < code->end ? found : code->end;
    }
    return code->end < end;
}

/* A prompt that leaves no function open may be prose, so only a completion follows it. */
static void append_code(struct buffer *program, const struct scaffold *scaffold,
                        const struct in_source *parts, struct range code, bool is_completion)
{
    if (parts->is_inserted && scaffold->prompt_depth <= 0) {
        scaffold_append_continued(program, scaffold, code, false);
    } else if (parts->is_inserted || scaffold_is_answered_by(scaffold, code) ||
               (scaffold->prompt_depth <= 0 && !is_completion)) {
        scaffold_append_whole(program, scaffold, code);
    } else {
        bool is_cut = is_completion && cut_at_stop(&code, parts->stop_tokens);
        struct range words = range_trim(code);
        scaffold_append_continued(program, scaffold, code,
                                  is_cut || !range_size(words) || words.end[-1] != '}');
    }
}

struct assembly foreign_program(struct buffer *program, struct answer answer, const struct problem *problem,
                                const struct language *language, bool extract)
{
    struct scaffold scaffold = scaffold_of(problem, language);
    struct choice choice = {
        .scaffold = &scaffold, .language = language, .is_program = problem->kind == PROBLEM_STDIN};
    struct range code = range_without_bom(range_of(answer.text));
    if (extract || answer.is_raw) {
        code = turn_of_model(code);
        if (!marks_drop_reasoning(&code))
            return (struct assembly){.lacks_answer = true};
        code = find_code(&choice, code);
    }
    append_code(program, &scaffold, &problem->in_source, code,
                answer.kind == ANSWER_COMPLETION && !choice.rank);
    buffer_free(&choice.code);
    if (choice.rank == TAG_OTHER_LANGUAGE)
        return (struct assembly){.warning = ANSWER_IN_OTHER_LANGUAGE};
    return (struct assembly){.warning = choice.skips_quotation ? SKIPS_QUOTATION : NULL};
}
