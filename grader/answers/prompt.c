/* Indentation is changed only where a logical line starts, so strings of several lines keep their text. */
#include "grader/answers/prompt.h"

#define STEP "    "

/* The function that the tests call is the last name in an entry point such as `Solution().f`. */
static bool is_entry_point(const struct problem *problem, struct range name)
{
    struct range entry = range_of(problem->entry_point);
    const char *dot = memrchr(entry.start, '.', range_size(entry));
    entry.start = dot ? dot + 1 : entry.start;
    return range_size(entry) == range_size(name) && range_starts_with_range(entry, name);
}

bool prompt_unfinished(const struct problem *problem, struct unfinished *function)
{
    struct range rest = range_of(problem->prompt), last = {0}, name, after;
    for (struct line line; syntax_next_line(&rest, &line);) {
        if (syntax_definition(line, &name, &after) && !syntax_starts_with(line, "class")) {
            last = (struct range){line.indent.start, rest.end};
            function->name = name;
        }
    }
    struct statement statement;
    struct line line;
    if (!last.start || !syntax_next_statement(&last, &statement) || syntax_next_line(&last, &line))
        return false;
    syntax_next_line(&statement.text, &line);
    function->is_empty = !syntax_next_line(&statement.text, &line);
    function->indent = function->is_empty ? statement.head.indent : line.indent;
    function->is_begun = statement.has_body;
    return !statement.has_body || is_entry_point(problem, function->name);
}

bool code_returns(struct range code)
{
    struct range name, rest, token;
    for (struct statement statement; syntax_next_statement(&code, &statement);) {
        if (syntax_definition(statement.head, &name, &rest))
            continue;
        size_t nested_in = SIZE_MAX; /* the indentation of the `def` that the line is in */
        for (struct line line; syntax_next_line(&statement.text, &line);) {
            if (range_size(line.indent) > nested_in)
                continue;
            nested_in = syntax_definition(line, &name, &rest) ? range_size(line.indent) : SIZE_MAX;
            if (syntax_next_token(&line.code, &token) &&
                (range_is(token, "return") || range_is(token, "yield")))
                return true;
        }
    }
    return false;
}

static size_t first_indent(struct range code)
{
    struct line line;
    return syntax_next_line(&code, &line) ? range_size(line.indent) : 0;
}

bool code_is_body(struct range code)
{
    return first_indent(code) || code_returns(code);
}

bool code_defines(struct range code, struct range name)
{
    size_t indent = first_indent(code);
    struct range defined, rest;
    for (struct line line; syntax_next_line(&code, &line);) {
        if (range_size(line.indent) == indent && syntax_definition(line, &defined, &rest) &&
            range_size(defined) == range_size(name) && range_starts_with_range(defined, name))
            return true;
    }
    return false;
}

/* In each line that has as much, replaces the first `old_size` bytes of indentation. */
static void append_reindented(struct buffer *program, struct range code, size_t old_size, struct range indent)
{
    const char *copied = code.start;
    for (struct line line; syntax_next_line(&code, &line);) {
        if (range_size(line.indent) < old_size)
            continue;
        range_append(program, (struct range){copied, line.indent.start});
        range_append(program, indent);
        copied = line.indent.start + old_size;
    }
    range_append(program, (struct range){copied, code.end});
}

void code_append_indented(struct buffer *program, struct range code, struct range indent)
{
    append_reindented(program, code, first_indent(code), indent);
}

void code_append_dedented(struct buffer *program, struct range code)
{
    code_append_indented(program, code, (struct range){code.start, code.start});
}

/* A body that was saved with strip() has lost the indentation of its first line only. */
static bool was_stripped(struct range body, size_t indent)
{
    struct line first, second;
    if (!syntax_next_line(&body, &first) || range_size(first.indent) || !syntax_next_line(&body, &second))
        return false;
    if (first.code.end[-1] != ':')
        return range_size(second.indent) == indent;
    for (struct line line = second; range_size(line.indent) >= indent;) {
        if (!syntax_next_line(&body, &line))
            return range_size(second.indent) > indent;
    }
    return false;
}

void prompt_join(struct buffer *program, const struct problem *problem, const struct unfinished *function,
                 struct range body)
{
    struct buffer indent = {0};
    range_append(&indent, function->indent);
    buffer_append_string(&indent, function->is_empty ? STEP : "");
    struct range prompt = range_without_bom(range_of(problem->prompt));
    prompt.end = range_trim(prompt).end;
    range_append(program, prompt);
    buffer_append_byte(program, '\n');
    struct range first_line = body;
    struct line line;
    if (was_stripped(body, indent.size) && syntax_next_line(&body, &line)) {
        first_line.end = body.start;
        append_reindented(program, first_line, 0, range_of(buffer_bytes(&indent)));
        range_append(program, body);
    } else {
        append_reindented(program, body, first_indent(body), range_of(buffer_bytes(&indent)));
    }
    buffer_free(&indent);
}
