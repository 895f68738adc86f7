/* A stub is the prompt's function with a body from the language's row, or the reference with such bodies. */
#include "grader/judges/foreign_stub.h"

#include "grader/answers/scaffold.h"

/* Returns whether any function's body was replaced. */
static bool append_hollowed(struct buffer *stub, const struct scaffold *scaffold, struct range code,
                            const char *body)
{
    struct range rest = code, members = {code.start, code.start};
    bool has_function = false;
    for (struct item item;;) {
        bool is_member = outline_next_item(&scaffold->notation, &members, &item);
        if (!is_member && !outline_next_item(&scaffold->notation, &rest, &item))
            break;
        if (item.is_class && !is_member) {
            members = item.body;
        } else if (!item.is_class && item.body.start && scaffold_wants(scaffold, &item)) {
            range_append(stub, (struct range){code.start, item.body.start});
            buffer_printf(stub, "\n    %s\n", body);
            code.start = item.body.end;
            has_function = true;
        }
    }
    range_append(stub, code);
    return has_function;
}

bool foreign_stub_write(struct buffer *stub, const struct problem *problem, const struct language *language,
                        struct mayfly_bytes reference, size_t choice)
{
    struct language tests = *language;
    tests.variant = "tests";
    struct scaffold scaffold = scaffold_of(problem, language);
    const char *text = yyjson_get_str(yyjson_arr_get(language_get(&tests, "stubs"), choice));
    if (problem->kind == PROBLEM_STDIN)
        text = choice ? NULL : yyjson_get_str(language_get(language, "empty_program")) ?: "";
    if (!text)
        return false;
    if (problem->kind == PROBLEM_STDIN || (scaffold.prompt_depth > 0 && !problem->in_source.is_inserted)) {
        buffer_append_string(stub, text);
        return true;
    }
    return scaffold.notation.comment && append_hollowed(stub, &scaffold, range_of(reference), text);
}
