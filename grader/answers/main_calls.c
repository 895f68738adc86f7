/* The call would exit before the problem's own tests have run, which fails an answer however right it is. */
#include "grader/answers/main_calls.h"

#include "grader/answers/syntax.h"
#include "grader/formats/words.h"

static bool only_runs_tests(struct range line)
{
    for (const char *const *start = LIST("sys.exit(", "exit(", "raise SystemExit("); *start; start++) {
        if (range_starts_with(line, *start))
            line.start += strlen(*start);
    }
    if (!range_starts_with(line, "unittest.main(") && !range_starts_with(line, "pytest.main("))
        return false;
    for (struct range token; syntax_next_token(&line, &token);) {
        if (range_is(token, ";"))
            return false;
    }
    return true;
}

void main_calls_append_without(struct buffer *program, struct range code)
{
    struct range rest = code, name, after;
    bool may_call = range_find(code, "test.main(");
    for (struct statement statement; may_call && syntax_next_statement(&rest, &statement);) {
        if (syntax_definition(statement.head, &name, &after))
            continue;
        for (struct line line; syntax_next_line(&statement.text, &line);) {
            if (!only_runs_tests(line.code))
                continue;
            range_append(program, (struct range){code.start, line.code.start});
            buffer_append_string(program, "pass");
            code.start = line.code.end;
        }
    }
    range_append(program, code);
}
