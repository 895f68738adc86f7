/* One set of rules serves C, Java, Go, Rust, JavaScript and the shell, which is enough to find their items.
 */
#include "grader/answers/outline.h"

#include "grader/formats/words.h"

struct notation outline_notation(const struct language *language)
{
    struct language tests = *language;
    tests.variant = "tests";
    const char *comment = yyjson_get_str(language_get(&tests, "comment"));
    return (struct notation){comment && *comment ? comment : NULL,
                             yyjson_get_str(language_get(&tests, "quotes")) ?: "\""};
}

static bool is_one_of(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

static bool is_word_among(struct range token, const char *const *words)
{
    while (*words && !range_is(token, *words))
        words++;
    return *words != NULL;
}

/* Returns the end of the string that starts `text`, or NULL if it has none. */
static const char *end_of_string(struct range text, bool spans_lines)
{
    for (const char *at = text.start + 1; at < text.end && (spans_lines || *at != '\n'); at++) {
        if (*at == *text.start)
            return at + 1;
        at += *at == '\\' && at + 1 < text.end;
    }
    return NULL;
}

/* `before` is the last byte of the token before. It tells a pattern between slashes from a division. */
static const char *end_of_token(const struct notation *notation, struct range text, char before)
{
    const char *at = text.start;
    char first = *at++;
    if (source_is_name_byte(first)) {
        while (at < text.end && source_is_name_byte(*at))
            at++;
        return at;
    }
    if (is_one_of(first, notation->quotes) && (first != '/' || is_one_of(before, "(,=:[!&|?")))
        return end_of_string(text, first == '`' || (first != '/' && *notation->comment == '#')) ?: at;
    if (first == '\'' && range_size(text) > 2 && (*at == '\\' || at[1] == '\'')) /* and not a lifetime */
        return end_of_string(text, false) ?: at;
    if (at < text.end &&
        (first == '\\' || (is_one_of(first, "${") && *at == *notation->comment && *at == '#')))
        return at + 1;
    return at;
}

bool outline_next_token(const struct notation *notation, struct range *rest, struct range *token)
{
    while (rest->start < rest->end) {
        if (*rest->start != '\n' && isspace((unsigned char)*rest->start)) {
            rest->start++;
        } else if (range_starts_with(*rest, notation->comment)) {
            rest->start = range_find(*rest, "\n") ?: rest->end;
        } else if (*notation->comment == '/' && range_starts_with(*rest, "/*")) {
            const char *end = range_find((struct range){rest->start + 2, rest->end}, "*/");
            rest->start = end ? end + 2 : rest->end;
        } else {
            *token =
                (struct range){rest->start, end_of_token(notation, *rest, token->end ? token->end[-1] : 0)};
            rest->start = token->end;
            return true;
        }
    }
    return false;
}

/* What has been seen of an item so far. */
struct reading {
    struct item *item;
    struct range first, last; /* tokens, but for line ends */
    struct range called, declared;
    long depth;
    bool is_assignment, is_annotation;
};

static bool is_name(struct range token)
{
    return token.start && source_is_name_byte(*token.start);
}

/* Looks for the item's name in a token that comes before its body or its value. */
static void read_head(struct reading *reading, struct range token)
{
    struct range last = reading->last;
    if (is_name(token) && is_name(last) && !reading->called.start) {
        if (is_word_among(last, LIST("fn", "func", "function"))) {
            reading->called = token;
        } else if (!reading->declared.start &&
                   is_word_among(last, LIST("class", "interface", "enum", "record", "struct", "type"))) {
            reading->declared = token;
            reading->item->is_class = true;
        } else if (!reading->declared.start && is_word_among(last, LIST("const", "let", "var"))) {
            reading->declared = token;
        }
    } else if (*token.start == '(' && is_name(last) && !reading->is_annotation && !range_is(last, "func")) {
        reading->called = reading->called.start ? reading->called : last;
    } else if (*token.start == '=') {
        reading->is_assignment = true;
        bool has_type_after = range_find((struct range){reading->first.start, token.start}, ": ") != NULL;
        reading->declared = has_type_after ? reading->declared : last;
    }
    reading->is_annotation = last.start && *last.start == '@';
}

static bool ends_at_line_end(const struct reading *reading, struct range rest)
{
    if (reading->depth || !reading->first.start)
        return false;
    char last = reading->last.end[-1];
    if (is_one_of(last, ";}") || is_word_among(reading->first, LIST("import", "package")))
        return true;
    if (*reading->first.start == '#')
        return last != ']';
    while (rest.start < rest.end && isblank((unsigned char)*rest.start))
        rest.start++;
    /* JavaScript and Go need no semicolon. */
    return reading->is_assignment && (source_is_name_byte(last) || is_one_of(last, ")]\"'`")) &&
           rest.start < rest.end && (source_is_name_byte(*rest.start) || *rest.start == '/');
}

static void read_token(struct reading *reading, struct range token)
{
    struct item *item = reading->item;
    reading->first = reading->first.start ? reading->first : token;
    if (!reading->depth && !item->body.start && !reading->is_assignment)
        read_head(reading, token);
    if (is_one_of(*token.start, "([{") && reading->depth++ == 0 && *token.start == '{') {
        item->body.start = token.end;
        item->is_open = true;
    } else if (is_one_of(*token.start, ")]}") && reading->depth && --reading->depth == 0 && item->is_open) {
        item->body.end = token.start;
        item->is_open = false;
    }
    reading->last = token;
}

bool outline_next_item(const struct notation *notation, struct range *rest, struct item *item)
{
    *item = (struct item){.text = *rest, .name = {rest->start, rest->start}};
    struct reading reading = {.item = item};
    for (struct range token = {0}; outline_next_token(notation, rest, &token);) {
        if (*token.start == '}' && !reading.depth) {
            rest->start = token.start;
            break;
        }
        if (*token.start != '\n')
            read_token(&reading, token);
        else if (ends_at_line_end(&reading, *rest))
            break;
    }
    item->text.end = rest->start;
    if (item->is_open)
        item->body.end = rest->end;
    item->is_class &= item->body.start && !reading.called.start && !reading.is_assignment;
    struct range name = reading.called.start ? reading.called : reading.declared;
    if (is_name(name) && (item->body.start || reading.is_assignment) && !range_is(reading.first, "return"))
        item->name = name;
    return reading.first.start != NULL;
}

long outline_depth(const struct notation *notation, struct range code)
{
    long depth = 0;
    for (struct range token = {0}; outline_next_token(notation, &code, &token);)
        depth += (*token.start == '{') - (*token.start == '}');
    return depth;
}

size_t outline_count(const struct notation *notation, struct range code, struct range name)
{
    size_t count = 0;
    for (struct range token = {0}; outline_next_token(notation, &code, &token);)
        count += range_equals(token, name);
    return count;
}
