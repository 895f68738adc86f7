/* What reading, printing and running a program look like is in each language's row. */
#include "grader/answers/fitness.h"

#include "grader/answers/syntax.h"

#define ELLIPSIS "\xe2\x80\xa6"

/* A language that has no braces can still be cut into words. */
static struct notation notation_of(const struct scaffold *scaffold)
{
    return (struct notation){scaffold->notation.comment ?: "#", scaffold->notation.quotes};
}

static bool starts_with_word(struct range text, struct range word)
{
    size_t size = range_size(word);
    return size && range_starts_with_range(text, word) &&
           !(size < range_size(text) && source_is_name_byte(word.end[-1]) &&
             source_is_name_byte(text.start[size]));
}

/* A command that follows a pipe reads from that, and so not from the test. */
static bool has_any(const struct scaffold *scaffold, struct range code, yyjson_val *words, bool counts_piped)
{
    struct notation notation = notation_of(scaffold);
    struct range rest = code;
    unsigned bars = 0;
    for (struct range token = {0}; words && outline_next_token(&notation, &rest, &token);) {
        size_t index, count;
        yyjson_val *word;
        yyjson_arr_foreach (words, index, count, word)
            if ((counts_piped || bars != 1) &&
                starts_with_word((struct range){token.start, code.end}, range_of(json_get_bytes(word))))
                return true;
        bars = range_is(token, "|") ? bars + 1 : 0;
    }
    return false;
}

static bool is_hollow(const struct notation *notation, struct range body)
{
    for (struct range token = {0}; outline_next_token(notation, &body, &token);)
        if (!strchr("\n.:;!()", *token.start) && !range_is(token, ELLIPSIS) && !range_is(token, "todo") &&
            !range_is(token, "unimplemented"))
            return false;
    return true;
}

static enum fitness fitness_of_item(const struct notation *notation, const struct item *item)
{
    const char *arrow = range_find(item->text, "=>");
    if (item->body.start && !is_hollow(notation, item->body))
        return FITNESS_WHOLE;
    if (arrow) { /* empty braces may be only a part of its value */
        struct range value = range_trim((struct range){arrow + strlen("=>"), item->text.end});
        return range_starts_with(value, "{") || is_hollow(notation, value) ? FITNESS_ASIDE : FITNESS_WHOLE;
    }
    return item->body.start                     ? FITNESS_ASIDE
           : range_find(item->text, "function") ? FITNESS_WHOLE
                                                : FITNESS_PART;
}

/* Gives the best of the wanted items, or `otherwise` if there are none. A class is as good as its members. */
static enum fitness best_item(const struct scaffold *scaffold, struct range code, enum fitness otherwise,
                              bool opens_classes)
{
    enum fitness best = FITNESS_ASIDE;
    bool has_any_item = false;
    struct item item;
    for (int i = 0; i < SCAFFOLD_ITEMS_MAX && outline_next_item(&scaffold->notation, &code, &item); i++) {
        if (!scaffold_wants(scaffold, &item))
            continue;
        enum fitness own = fitness_of_item(&scaffold->notation, &item);
        own = item.is_class && opens_classes ? best_item(scaffold, item.body, own, false) : own;
        best = own > best ? own : best;
        has_any_item = true;
    }
    return has_any_item ? best : otherwise;
}

static enum fitness fitness_of_definition(const struct scaffold *scaffold, struct range code)
{
    if (!scaffold_is_answered_by(scaffold, code))
        return FITNESS_UNKNOWN;
    return scaffold->notation.comment ? best_item(scaffold, code, FITNESS_WHOLE, true) : FITNESS_WHOLE;
}

static bool shows_use(const struct scaffold *scaffold, const struct language *language, struct range code)
{
    return has_any(scaffold, code, language_get(language, "shows_use"), true);
}

unsigned fitness_of_function(const struct scaffold *scaffold, const struct language *language,
                             struct range code)
{
    enum fitness fitness = fitness_of_definition(scaffold, code);
    return fitness == FITNESS_UNKNOWN && shows_use(scaffold, language, code) ? FITNESS_ASIDE : fitness;
}

/* In a script, a function named `main` is like any other. */
unsigned fitness_of_program(const struct scaffold *scaffold, const struct language *language,
                            struct range code)
{
    if (shows_use(scaffold, language, code))
        return FITNESS_ASIDE;
    yyjson_val *reads = language_get(language, "reads_input"),
               *writes = language_get(language, "writes_output");
    bool needs_main =
        !reads ||
        scaffold_is_answered_by(scaffold, range_of(json_get_bytes(language_get(language, "empty_program"))));
    unsigned fitness = needs_main ? fitness_of_definition(scaffold, code) : FITNESS_UNKNOWN;
    fitness = fitness == FITNESS_WHOLE ? FITNESS_MAIN : fitness;
    if (fitness == FITNESS_ASIDE || !has_any(scaffold, code, reads, false))
        return fitness;
    return fitness + 1 + (!writes || has_any(scaffold, code, writes, true));
}

/* Three dots that touch a name or a bracket are an operator. */
static bool leaves_something_out(struct range code)
{
    struct range rest = code;
    for (const char *dots; (dots = range_find(rest, "...")); rest.start = dots + 3)
        if ((dots == code.start || strchr(" \t\n/*#{", dots[-1])) &&
            (dots + 3 == code.end || strchr(" \t\r\n*};", dots[3])))
            return true;
    return range_find(code, ELLIPSIS) != NULL;
}

static bool has_tokens_in_order(const struct notation *notation, struct range whole, struct range part)
{
    struct range found = {0};
    for (struct range token = {0}; outline_next_token(notation, &part, &token);) {
        if (strchr("\n.;", *token.start) || range_is(token, ELLIPSIS))
            continue;
        do {
            if (!outline_next_token(notation, &whole, &found))
                return false;
        } while (!range_equals(found, token));
    }
    return true;
}

/* Code that is merely shorter may be a correction, so it must also be unfinished, or a small exact piece. */
bool fitness_is_quotation(const struct scaffold *scaffold, struct range code, struct range earlier)
{
    struct notation notation = notation_of(scaffold);
    code = range_trim(code);
    if (2 * range_size(code) < range_size(earlier) &&
        memmem(earlier.start, range_size(earlier), code.start, range_size(code)))
        return true;
    return (outline_depth(&notation, code) > 0 || leaves_something_out(code)) &&
           has_tokens_in_order(&notation, earlier, code) && !has_tokens_in_order(&notation, code, earlier);
}
