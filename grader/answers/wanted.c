/* The names only choose among an answer's own fences, so a wrong guess cannot make wrong code pass. */
#include "grader/answers/wanted.h"

#include "grader/answers/prompt.h"

void wanted_start(struct wanted *wanted, const struct problem *problem)
{
    struct unfinished function;
    *wanted = (struct wanted){.problem = problem, .takes_body = prompt_unfinished(problem, &function)};
}

void wanted_free(struct wanted *wanted)
{
    names_free(&wanted->names);
    yyjson_doc_free(wanted->steps);
}

/* In `Solution().f` the wanted name is f. */
static void add_entry_points(struct wanted *wanted)
{
    struct range rest = range_of(wanted->problem->entry_point);
    wanted->wants_method = range_find(rest, ".") != NULL;
    for (struct range token; syntax_next_token(&rest, &token);) {
        if (syntax_is_name(token) && !range_starts_with(rest, "(") && !range_starts_with(rest, "."))
            names_add(&wanted->names, token)->used = true;
    }
}

/* A test may import what it needs from the module `solution`, or use it as that module's attribute. */
static void add_names_of_test(struct wanted *wanted, struct range test)
{
    names_scan(&wanted->names, test);
    struct range rest = test, name;
    for (const char *at; (at = range_find(rest, "solution."));) {
        for (name.start = name.end = at + strlen("solution.");
             name.end < rest.end && source_is_name_byte(*name.end);)
            name.end++;
        names_add(&wanted->names, name)->imported = true;
        rest.start = name.end;
    }
}

static void add_names_of_tests(struct wanted *wanted)
{
    const struct problem *problem = wanted->problem;
    struct mayfly_error ignored;
    if (problem->shape == TEST_ASSERTION_LIST)
        wanted->steps = json_parse(problem->test, &ignored);
    else
        add_names_of_test(wanted, range_of(problem->test));
    size_t index, count;
    yyjson_val *step;
    yyjson_arr_foreach (yyjson_doc_get_root(wanted->steps), index, count, step)
        add_names_of_test(wanted, range_of(json_get_bytes(step)));
    for (struct name *name = NULL; (name = names_next(&wanted->names, name));)
        *name = (struct name){.text = name->text, .used = name->imported || (name->used && !name->bound)};
}

const struct names *wanted_names(struct wanted *wanted)
{
    if (!wanted->has_names && wanted->problem->entry_point.size)
        add_entry_points(wanted);
    else if (!wanted->has_names)
        add_names_of_tests(wanted);
    wanted->has_names = true;
    return &wanted->names;
}

bool wanted_is(struct wanted *wanted, struct range text)
{
    const struct name *name = names_find(wanted_names(wanted), text);
    return name && name->used;
}

static bool has_wanted_method(struct wanted *wanted, struct range class)
{
    struct line header;
    struct range name, rest;
    while (syntax_next_line(&class, &header) && !syntax_starts_with(header, "class"))
        continue;
    for (struct statement member; syntax_next_statement(&class, &member);) {
        if (member.has_body && syntax_definition(member.head, &name, &rest) && wanted_is(wanted, name))
            return true;
    }
    return false;
}

static bool assigns_a_lambda(struct line line)
{
    struct range token;
    while (syntax_next_token(&line.code, &token) && !range_is(token, "="))
        continue;
    return syntax_starts_with(line, "lambda");
}

static enum fit fit_of_statement(struct wanted *wanted, const struct statement *statement)
{
    struct range name, rest;
    if (syntax_assignment(statement->head, &name) && wanted_is(wanted, name))
        return !wanted->wants_method && assigns_a_lambda(statement->head) ? FIT_WHOLE : FIT_PART;
    if (!syntax_definition(statement->head, &name, &rest))
        return FIT_NONE;
    if (!statement->has_body)
        return FIT_NONE;
    if (wanted_is(wanted, name))
        return wanted->wants_method || syntax_takes_self(rest) ? FIT_PART : FIT_WHOLE;
    if (!syntax_starts_with(statement->head, "class") || !has_wanted_method(wanted, statement->text))
        return FIT_NONE;
    return wanted->wants_method || wanted->problem->kind == PROBLEM_CALLS ? FIT_WHOLE : FIT_PART;
}

/* The model's own test of a program gives it input from a StringIO. */
static enum fit fit_for_stdin(struct range code)
{
    bool reads = false, writes = false, fakes_input = false, has_string_file = false;
    struct range previous = {code.start, code.start};
    for (struct range token; syntax_next_token(&code, &token); previous = token) {
        bool is_called = range_starts_with(code, "(");
        reads |= (range_is(token, "input") && is_called) || range_is(token, "stdin") ||
                 ((range_is(token, "open") || range_is(token, "read")) && range_starts_with(code, "(0"));
        writes |= (is_called && (range_is(token, "print") || range_is(token, "write"))) ||
                  range_is(token, "stdout");
        fakes_input |= (range_is(previous, "stdin") && range_is(token, "=")) || range_is(token, "patch");
        has_string_file |= range_is(token, "StringIO");
    }
    if (!reads)
        return FIT_NONE;
    return writes && !(fakes_input && has_string_file) ? FIT_WHOLE : FIT_PART;
}

enum fit wanted_fit(struct wanted *wanted, struct range code, struct range *definition)
{
    if (wanted->problem->kind == PROBLEM_STDIN)
        return fit_for_stdin(code);
    enum fit best = FIT_NONE;
    struct range rest = code;
    for (struct statement statement; best < FIT_WHOLE && syntax_next_statement(&rest, &statement);) {
        enum fit fit = fit_of_statement(wanted, &statement);
        best = fit > best ? fit : best;
        if (fit == FIT_WHOLE && definition)
            *definition = statement.text;
    }
    return best < FIT_BODY && wanted->takes_body && code_returns(code) ? FIT_BODY : best;
}
