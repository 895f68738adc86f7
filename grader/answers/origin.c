/* A reply may quote the reference and then answer otherwise, so it is not enough that it contains the code.
 */
#include "grader/answers/origin.h"

#include "grader/answers/answer.h"
#include "grader/answers/reply.h"
#include "grader/formats/equality.h"

const struct problem *origin_problem(struct origin *origin)
{
    struct mayfly_bytes task;
    struct mayfly_error ignored;
    if (origin->is_read)
        return origin->problem;
    origin->is_read = true;
    if (origin->problems && task_of_row(origin->row, true, &task))
        origin->problem = problem_set_acquire(origin->problems, task, &ignored);
    else if (!origin->problems &&
             format_read(origin->format, origin->row, PROBLEM_OF_A_SAMPLE, &origin->own, &ignored))
        origin->problem = &origin->own;
    return origin->problem;
}

void origin_free(struct origin *origin)
{
    struct mayfly_bytes task;
    if (origin->problems && origin->problem && task_of_row(origin->row, true, &task))
        problem_set_release(origin->problems, task);
    problem_free(&origin->own);
}

bool origin_is_problem(struct origin *origin, const char *key)
{
    const struct problem *problem = origin->problems ? origin_problem(origin) : NULL;
    yyjson_val *value = problem ? json_get(problem->row, key) : NULL;
    return value && values_are_equal(value, json_get(origin->row, key), 0);
}

/* The problem only chooses among fences, and a large one is slow to read. */
static bool leaves_no_choice(struct range reply)
{
    if (range_find(reply, "~~~"))
        return false;
    const char *mark = range_find(reply, "```");
    if (!mark)
        return true;
    reply.start = mark + strlen("```");
    const char *closing = range_find(reply, "```") ?: reply.end;
    return range_starts_with(reply, "python\n") &&
           (closing == reply.end || !range_find((struct range){closing + 1, reply.end}, "```"));
}

/* Code that was made from a completion starts with the prompt. */
static bool is_extracted(struct origin *origin, struct range code, struct range reply)
{
    static const struct problem any_problem;
    struct range prompt = range_of(json_get_bytes(json_get(origin->row, "prompt"))), rest = code;
    if (range_starts_with_range(code, prompt))
        rest.start += range_size(prompt);
    rest = range_trim(rest);
    if (!memmem(reply.start, range_size(reply), rest.start, range_size(rest)))
        return false;
    const struct problem *problem = leaves_no_choice(reply) ? &any_problem : origin_problem(origin);
    struct buffer extracted = {0};
    bool has_answer = problem && answer_extract(&extracted, reply, problem) != EXTRACTED_NOTHING;
    struct range found = range_trim(range_of(buffer_bytes(&extracted)));
    bool is_same = has_answer && (range_equals(found, rest) || range_equals(found, range_trim(code)));
    buffer_free(&extracted);
    return is_same;
}

static bool is_from_one_reply(struct origin *origin, yyjson_val *code, yyjson_val *reply)
{
    struct buffer text = {0};
    bool is_from = yyjson_is_str(code) && reply_append(&text, reply) &&
                   is_extracted(origin, range_of(json_get_bytes(code)), range_of(buffer_bytes(&text)));
    buffer_free(&text);
    return is_from;
}

/* A list of code is compared with a list of replies entry by entry, and a result row by its "code_index". */
bool origin_is_reply(struct origin *origin, yyjson_val *code, yyjson_val *reply)
{
    struct mayfly_error ignored;
    yyjson_val *replies = reply_unwrap(reply, &ignored);
    if (!reply_is_list(replies))
        return is_from_one_reply(origin, code, replies);
    uint64_t entry = 0;
    if (!yyjson_is_arr(code))
        return (yyjson_arr_size(replies) == 1 ||
                json_get_uint64(json_get(origin->row, "code_index"), &entry)) &&
               is_from_one_reply(origin, code, yyjson_arr_get(replies, entry));
    yyjson_arr_iter codes = yyjson_arr_iter_with(code);
    size_t index, count;
    yyjson_arr_foreach (replies, index, count, reply) {
        if (!is_from_one_reply(origin, yyjson_arr_iter_next(&codes), reply))
            return false;
    }
    return count == yyjson_arr_size(code);
}
