/*
 * The text mixes prose and code, so Python's own rules for strings will not do: an apostrophe would open one.
 * Here a quotation counts only if it is closed, on its line or, with three quotes, before the next fence.
 */
#include "grader/answers/marks.h"

#include "grader/answers/syntax.h"

#define TOKEN_BYTES_MAX 40

enum role {
    ROLE_NONE,
    ROLE_STARTS_REASONING,
    ROLE_ENDS_REASONING,
    ROLE_STARTS_CODE,
    ROLE_ENDS_CODE
};

static const struct {
    const char *text;
    enum role role;
} known[] = {
    {"<think>", ROLE_STARTS_REASONING},
    {"</think>", ROLE_ENDS_REASONING},
    {"<thinking>", ROLE_STARTS_REASONING},
    {"</thinking>", ROLE_ENDS_REASONING},
    {"[THINK]", ROLE_STARTS_REASONING},
    {"[/THINK]", ROLE_ENDS_REASONING},
    {"<answer>", ROLE_STARTS_CODE},
    {"</answer>", ROLE_ENDS_CODE},
    {"<solution>", ROLE_STARTS_CODE},
    {"</solution>", ROLE_ENDS_CODE},
    {"<code>", ROLE_STARTS_CODE},
    {"</code>", ROLE_ENDS_CODE},
    {"[PYTHON]", ROLE_STARTS_CODE},
    {"[/PYTHON]", ROLE_ENDS_CODE},
    {"[BEGIN]", ROLE_STARTS_CODE},
    {"[DONE]", ROLE_ENDS_CODE},
    {"</s>", ROLE_ENDS_CODE},
    {"<eos>", ROLE_ENDS_CODE},
    {"<end_of_turn>", ROLE_ENDS_CODE},
};

struct mark {
    struct range text;
    enum role role;
    bool starts_line;
};

struct scanner {
    struct range text;
    const char *at;
    bool in_prose; /* which has no comments, and whose quotations have one line */

    /* For each kind of quote, none before this place is closed. Remembering that keeps the scan linear. */
    const char *unclosed_until[5];
};

/* Special tokens are written <|name|>, by DeepSeek with full-width bars. */
static size_t special_token_size(struct range rest)
{
    if (!range_starts_with(rest, "<|") && !range_starts_with(rest, "<\xef\xbd\x9c"))
        return 0;
    const char *end =
        memchr(rest.start, '>', range_size(rest) < TOKEN_BYTES_MAX ? range_size(rest) : TOKEN_BYTES_MAX);
    return end ? end + 1 - rest.start : 0;
}

static bool read_mark(const struct scanner *scanner, struct mark *mark)
{
    const char *at = scanner->at;
    struct range rest = {at, scanner->text.end};
    size_t size = special_token_size(rest);
    mark->role = size ? ROLE_ENDS_CODE : ROLE_NONE;
    for (size_t i = 0; !size && i < sizeof known / sizeof *known; i++) {
        if (range_starts_with(rest, known[i].text)) {
            size = strlen(known[i].text);
            mark->role = known[i].role;
        }
    }
    mark->text = (struct range){at, at + size};
    mark->starts_line = at == scanner->text.start || at[-1] == '\n';
    /* In the middle of a line, `states[DONE]` and `low<code>high` are Python. */
    if (size && !mark->starts_line && at[1] != '/' && at[1] != '|')
        return *at == '<' && (mark->role == ROLE_ENDS_CODE || !syntax_is_name_byte(at[-1]));
    return size > 0;
}

/* An apostrophe follows a letter, as does the quote after a string's prefix. */
static bool is_apostrophe(const struct scanner *scanner)
{
    const char *word = scanner->at;
    while (word > scanner->text.start && scanner->at - word < 3 && syntax_is_name_byte(word[-1]))
        word--;
    for (const char *at = word; at < scanner->at; at++) {
        if (!strchr("bfr", *at) || scanner->at - word == 3)
            return *scanner->at == '\'';
    }
    return false;
}

/* Returns the end of the quotation that opens here, or of its opening quotes if it is never closed. */
static const char *skip_quotation(struct scanner *scanner)
{
    const char *opening = scanner->at, *end = scanner->text.end, *at;
    ptrdiff_t quotes = end - opening >= 3 && opening[1] == *opening && opening[2] == *opening ? 3 : 1;
    if (is_apostrophe(scanner) || (quotes == 3 && (*opening == '`' || scanner->in_prose)))
        return opening + quotes;
    size_t kind = *opening == '`' ? 4 : (*opening == '"') + (quotes == 3 ? 2 : 0);
    if (scanner->unclosed_until[kind] && opening < scanner->unclosed_until[kind])
        return opening + quotes;
    for (at = opening + quotes; at < end; at++) {
        struct range rest = {at, end};
        if (quotes == 3 ? *at == '\n' && range_starts_with(rest, "\n```")
                        : *at == '\n' || (*opening == '`' && range_starts_with(rest, "```")))
            break;
        if (*at == '\\' && at + 1 < end)
            at++;
        else if (*at == *opening && end - at >= quotes && memcmp(at, opening, quotes) == 0)
            return at + quotes;
    }
    scanner->unclosed_until[kind] = at;
    return opening + quotes;
}

static bool next_mark(struct scanner *scanner, struct mark *mark)
{
    const char *end = scanner->text.end;
    while (scanner->at < end) {
        char byte = *scanner->at;
        if ((byte == '<' || byte == '[') && read_mark(scanner, mark)) {
            scanner->at = mark->text.end;
            return true;
        }
        if (byte == '"' || byte == '\'' || byte == '`')
            scanner->at = skip_quotation(scanner);
        else if (byte == '#' && !scanner->in_prose)
            scanner->at = memchr(scanner->at, '\n', end - scanner->at) ?: end;
        else
            scanner->at++;
    }
    return false;
}

/* The opening tag may be missing, since many chat templates put it at the end of the prompt. */
bool marks_drop_reasoning(struct range *text)
{
    struct scanner scanner = {.text = *text, .at = text->start};
    const char *first = range_trim(*text).start;
    for (struct mark mark; next_mark(&scanner, &mark);) {
        if (mark.role == ROLE_ENDS_REASONING) {
            *text = (struct range){mark.text.end, scanner.text.end};
            for (first = text->start; first < text->end && isspace((unsigned char)*first);)
                first++;
            scanner.in_prose = false;
        } else if (mark.role == ROLE_STARTS_REASONING && !scanner.in_prose &&
                   (mark.starts_line || mark.text.start == first)) {
            text->end = mark.text.start;
            scanner.in_prose = true;
        }
    }
    return !scanner.in_prose || first < text->end;
}

struct range marks_unwrap(struct range text)
{
    struct scanner scanner = {.text = text, .at = text.start};
    for (struct mark mark; next_mark(&scanner, &mark);) {
        if (mark.role == ROLE_ENDS_CODE)
            return (struct range){text.start, mark.text.start};
        if (mark.role == ROLE_STARTS_CODE)
            text.start = mark.text.end;
    }
    return text;
}
