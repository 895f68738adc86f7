/* A string that is never closed ends with its line, or with the text if it has three quotes. */
#include "grader/answers/syntax.h"

static bool is_quote(char byte)
{
    return byte == '"' || byte == '\'';
}

static bool is_string(struct range token)
{
    for (size_t i = 0; i < 3 && i < range_size(token); i++) {
        if (is_quote(token.start[i]))
            return true;
    }
    return false;
}

bool syntax_is_name(struct range token)
{
    return token.start < token.end && source_is_name_byte(*token.start) &&
           !isdigit((unsigned char)*token.start) && !is_string(token);
}

int syntax_depth_change(struct range token)
{
    char first = *token.start;
    return (first == '(' || first == '[' || first == '{') - (first == ')' || first == ']' || first == '}');
}

static const char *skip_string(const char *at, const char *end)
{
    const char *opening = at;
    ptrdiff_t quotes = end - at >= 3 && at[1] == *at && at[2] == *at ? 3 : 1;
    for (at += quotes; at < end && (quotes == 3 || *at != '\n'); at++) {
        if (*at == '\\' && at + 1 < end)
            at++;
        else if (*at == *opening && end - at >= quotes && memcmp(at, opening, quotes) == 0)
            return at + quotes;
    }
    return at;
}

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && *at != '\n') {
        struct range rest = {at, end};
        if (*at == '#')
            return memchr(at, '\n', end - at) ?: end;
        if (*at == '\\' && (range_starts_with(rest, "\\\n") || range_starts_with(rest, "\\\r\n")))
            at = range_take_line(&rest).end;
        else if (isspace((unsigned char)*at))
            at++;
        else
            break;
    }
    return at;
}

static bool is_string_prefix(struct range word)
{
    return range_size(word) <= 2 && strchr("bfruBFRU", *word.start) && strchr("bfruBFRU", word.end[-1]);
}

bool syntax_next_token(struct range *rest, struct range *token)
{
    const char *end = rest->end, *start = skip_blanks(rest->start, end), *at = start;
    rest->start = start;
    if (start == end)
        return false;
    while (at < end && source_is_name_byte(*at))
        at++;
    if (at < end && is_quote(*at) && (at == start || is_string_prefix((struct range){start, at})))
        at = skip_string(at, end);
    else if (at == start)
        at += end - at >= 2 && at[1] == '=' && *at && strchr("=!<>:", *at) ? 2 : 1;
    *token = (struct range){start, at};
    rest->start = at;
    return true;
}

bool syntax_next_line(struct range *rest, struct line *line)
{
    struct range token;
    do {
        line->indent.start = rest->start;
        if (!syntax_next_token(rest, &token))
            return false;
    } while (*token.start == '\n');
    line->indent.end = token.start;
    line->code = token;
    long depth = syntax_depth_change(token);
    while (syntax_next_token(rest, &token) && (*token.start != '\n' || depth > 0)) {
        depth += syntax_depth_change(token);
        line->code.end = token.end;
    }
    return true;
}

static bool does_something(struct range code)
{
    for (struct range token; syntax_next_token(&code, &token);) {
        if (!is_string(token) && !range_is(token, "pass") && !range_is(token, "."))
            return true;
    }
    return false;
}

static struct range after_colon(struct range code)
{
    long depth = 0;
    for (struct range token; syntax_next_token(&code, &token) && (depth || !range_is(token, ":"));)
        depth += syntax_depth_change(token);
    return code;
}

bool syntax_next_statement(struct range *rest, struct statement *statement)
{
    struct line *head = &statement->head, line;
    if (!syntax_next_line(rest, head))
        return false;
    statement->text.start = head->indent.start;
    while (*head->code.start == '@' && syntax_next_line(rest, &line))
        *head = line;
    statement->text.end = head->code.end;
    statement->has_body = does_something(after_colon(head->code));
    for (struct range next = *rest;
         syntax_next_line(&next, &line) && range_size(line.indent) > range_size(head->indent); *rest = next) {
        statement->text.end = line.code.end;
        statement->has_body = statement->has_body || does_something(line.code);
    }
    return true;
}

bool syntax_starts_with(struct line line, const char *word)
{
    struct range token;
    return syntax_next_token(&line.code, &token) && range_is(token, word);
}

bool syntax_definition(struct line line, struct range *name, struct range *rest)
{
    struct range word;
    *rest = line.code;
    if (!syntax_next_token(rest, &word) || (range_is(word, "async") && !syntax_next_token(rest, &word)))
        return false;
    return (range_is(word, "def") || range_is(word, "class")) && syntax_next_token(rest, name) &&
           syntax_is_name(*name);
}

bool syntax_takes_self(struct range parameters)
{
    struct range bracket, first;
    return syntax_next_token(&parameters, &bracket) && syntax_next_token(&parameters, &first) &&
           range_is(first, "self");
}

bool syntax_assignment(struct line line, struct range *name)
{
    struct range next;
    return syntax_next_token(&line.code, name) && syntax_is_name(*name) &&
           syntax_next_token(&line.code, &next) &&
           (range_is(next, "=") || (range_is(next, ":") && range_find(line.code, "=")));
}

bool syntax_is_import(struct line line)
{
    return syntax_starts_with(line, "import") || syntax_starts_with(line, "from");
}
