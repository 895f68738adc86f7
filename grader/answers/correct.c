/*
 * A later fence that defines a helper again may also be quoting part of it, or be an example with functions
 * of its own. So it counts only if it is whole, and could take the place of the one that the code calls.
 */
#include "grader/answers/correct.h"

#include "common/report.h"
#include "grader/answers/prompt.h"

#include <stdlib.h>

/* These keep the time and the size of the result in proportion to the answer's size. */
#define NAMESAKES_MAX 16
#define VISITS_MAX 64
#define INDENT_MAX 32

struct function {
    struct statement statement;
    struct range name, parameters;
    long required;      /* how many of the parameters have no default */
    struct range owner; /* the name of its class, which is empty if it is in none */
};

struct helper {
    struct function own;
    struct range latest; /* its text, as corrected so far */
    enum fit fit;        /* for a stdin task, whether it reads input and writes output */
    size_t namesake;     /* the number of the helper before it that has the same name, or 0 */
    size_t visits;
};

struct corrections {
    struct helper *helpers; /* in the code's order, and numbered from 1 */
    size_t count, capacity;
    struct names numbers; /* a name's value is the number of the last helper that has it */
};

/* Goes through the functions at the top of some code, and the methods of the classes there. */
struct walk {
    struct range rest, members, owner;
};

static long count_required(struct range parameters)
{
    long depth = 0, count = 0;
    struct range token, previous = {parameters.start, parameters.start};
    while (syntax_next_token(&parameters, &token) && (depth += syntax_depth_change(token)) > 0) {
        if (depth == 1 && syntax_is_name(token) && (range_is(previous, "(") || range_is(previous, ",")))
            count++;
        count -= depth == 1 && range_is(token, "=");
        previous = range_is(token, "\n") ? previous : token;
    }
    return count;
}

static bool next_function(struct walk *walk, struct function *function)
{
    for (;;) {
        struct statement *statement = &function->statement;
        bool is_member = walk->members.start && syntax_next_statement(&walk->members, statement);
        if (!is_member && !syntax_next_statement(&walk->rest, statement))
            return false;
        if (!statement->has_body ||
            !syntax_definition(statement->head, &function->name, &function->parameters))
            continue;
        function->owner =
            is_member ? walk->owner : (struct range){function->name.start, function->name.start};
        function->required = count_required(function->parameters);
        if (!syntax_starts_with(statement->head, "class"))
            return true;
        if (!is_member) {
            walk->members = (struct range){statement->head.code.end, statement->text.end};
            walk->owner = function->name;
        }
    }
}

static void add_helper(struct corrections *all, const struct function *function, struct wanted *wanted)
{
    if (++all->count >= all->capacity) {
        all->capacity = 2 * all->capacity + 16;
        all->helpers = allocated(reallocarray(all->helpers, all->capacity, sizeof *all->helpers));
    }
    struct name *name = names_add(&all->numbers, function->name);
    struct range text = function->statement.text;
    enum fit fit = wanted->problem->kind == PROBLEM_STDIN ? wanted_fit(wanted, text, NULL) : FIT_NONE;
    all->helpers[all->count] = (struct helper){*function, text, fit, name->value, 0};
    name->value = all->count;
}

/* A method may be corrected without its class around it. */
static struct helper *find_helper(const struct corrections *all, const struct function *function)
{
    const struct name *name = names_find(&all->numbers, function->name);
    bool is_loose_method = !range_size(function->owner) && syntax_takes_self(function->parameters);
    size_t number = name ? name->value : 0;
    for (size_t tried = 0; number && tried < NAMESAKES_MAX; tried++) {
        struct helper *helper = &all->helpers[number];
        struct range owner = helper->own.owner;
        if (++helper->visits <= VISITS_MAX &&
            (is_loose_method ? range_size(owner) > 0 : range_equals(owner, function->owner)))
            return helper;
        number = helper->namesake;
    }
    return NULL;
}

/* Gives the next line that is more than a docstring. */
static bool next_working_line(struct range *rest, struct line *line)
{
    while (syntax_next_line(rest, line)) {
        if (*line->code.start != '"' && *line->code.start != '\'')
            return true;
    }
    return false;
}

/* Whether `text` leaves something out with "...", or only repeats the start of `whole`. */
static bool is_quotation(struct range text, struct range whole)
{
    if (range_find(text, "# ...") || range_find(text, "  ...\n") || range_find(text, "  ... "))
        return true;
    bool differs = false;
    struct line line = {0}, original;
    while (next_working_line(&text, &line) && !range_is(line.code, "..."))
        differs = differs || !next_working_line(&whole, &original) || !range_equals(line.code, original.code);
    return !differs || range_is(line.code, "...");
}

static bool corrects(const struct function *function, const struct helper *helper, struct wanted *wanted)
{
    struct range text = function->statement.text;
    if (function->required != helper->own.required || is_quotation(text, helper->latest))
        return false;
    /* The model's test of a program may have a `main` of its own, which reads no input. */
    return !helper->fit || wanted_fit(wanted, text, NULL) >= helper->fit;
}

size_t correct_append(struct buffer *program, struct range code, const struct range *later, size_t count,
                      struct wanted *wanted)
{
    struct corrections all = {0};
    struct function function;
    for (struct walk walk = {.rest = code}; next_function(&walk, &function);) {
        if (range_size(function.statement.head.indent) <= INDENT_MAX && !wanted_is(wanted, function.name))
            add_helper(&all, &function, wanted);
    }
    size_t used = 0;
    for (size_t i = 0; i < count && all.count; i++) {
        for (struct walk walk = {.rest = later[i]}; next_function(&walk, &function);) {
            struct helper *helper = find_helper(&all, &function);
            if (helper && corrects(&function, helper, wanted)) {
                helper->latest = function.statement.text;
                used = i + 1;
            }
        }
    }
    for (size_t number = 1; number <= all.count; number++) {
        const struct helper *helper = &all.helpers[number];
        range_append(program, (struct range){code.start, helper->own.statement.text.start});
        code_append_indented(program, helper->latest, helper->own.statement.head.indent);
        code.start = helper->own.statement.text.end;
    }
    range_append(program, code);
    names_free(&all.numbers);
    free(all.helpers);
    return used;
}
