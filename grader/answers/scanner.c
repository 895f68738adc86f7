/*
 * The text mixes prose and code, so Python's own rules for strings will not do: an apostrophe would open one.
 * Here a quotation counts only if it is closed, on its line or, with three quotes, before the next fence.
 */
#include "grader/answers/scanner.h"

#include "grader/answers/syntax.h"

#define TOKEN_BYTES_MAX 40

/* Special tokens are written <|name|>, by DeepSeek with full-width bars. */
size_t scanner_token_size(struct range rest)
{
    if (!range_starts_with(rest, "<|") && !range_starts_with(rest, "<\xef\xbd\x9c"))
        return 0;
    const char *end =
        memchr(rest.start, '>', range_size(rest) < TOKEN_BYTES_MAX ? range_size(rest) : TOKEN_BYTES_MAX);
    return end ? end + 1 - rest.start : 0;
}

/* An apostrophe follows a letter, as does the quote after a string's prefix. */
static bool is_apostrophe(const struct scanner *scanner)
{
    const char *word = scanner->at;
    while (word > scanner->text.start && scanner->at - word < 3 && source_is_name_byte(word[-1]))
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

/* A mark that names a language opens a fence, even if the prompt opened the one before. */
static void note_fence(struct scanner *scanner)
{
    struct range rest = {scanner->at, scanner->text.end};
    if (!range_starts_with(rest, "```"))
        return;
    rest.start += strlen("```");
    while (range_starts_with(rest, "`") && rest.start - scanner->at < TOKEN_BYTES_MAX)
        rest.start++;
    scanner->in_fence = !scanner->in_fence || (range_size(rest) && isalpha((unsigned char)*rest.start));
    scanner->is_after_fence = !scanner->in_fence;
}

/* Code with no fence may stop in a comment. The token that ends it then follows a word with no space. */
static const char *skip_comment(const struct scanner *scanner)
{
    struct range rest = {scanner->at + 1, scanner->text.end};
    for (; rest.start < rest.end && *rest.start != '\n'; rest.start++) {
        if (*rest.start != '<' || !scanner->knows_fences || scanner->in_fence)
            continue;
        char before = rest.start[-1];
        if ((source_is_name_byte(before) || before == '.' || before == ')') &&
            (scanner_token_size(rest) || range_starts_with(rest, "</s>") || range_starts_with(rest, "<e")))
            break;
    }
    return rest.start;
}

bool scanner_find_bracket(struct scanner *scanner)
{
    const char *end = scanner->text.end;
    while (scanner->at < end) {
        char byte = *scanner->at;
        if (byte == '<' || byte == '[')
            return true;
        if (byte == '`' && scanner->knows_fences)
            note_fence(scanner);
        if (byte == '"' || byte == '\'' || byte == '`')
            scanner->at = skip_quotation(scanner);
        else if (byte == '#' && !scanner->in_prose && !scanner->is_after_fence)
            scanner->at = skip_comment(scanner);
        else
            scanner->at++;
    }
    return false;
}
