/* Any doubt is taken to mean that the test can fail. */
#include "grader/judges/reading.h"

#define UNUSED_FUNCTIONS_MAX 100

bool reading_has_any(struct range text, yyjson_val *parts)
{
    return language_texts_in(parts, range_bytes(text));
}

bool reading_can_start(const struct scaffold *scaffold, yyjson_val *starts)
{
    if (!yyjson_arr_size(starts) || !scaffold->notation.comment)
        return !yyjson_arr_size(starts) || reading_has_any(scaffold->test, starts);
    struct buffer code = {0};
    struct range rest = scaffold->test, token = {0};
    for (const char *end = rest.start; outline_next_token(&scaffold->notation, &rest, &token);
         end = token.end) {
        buffer_append_string(&code, token.start > end ? " " : "");
        range_append(&code, token);
    }
    bool can_start = reading_has_any(range_of(buffer_bytes(&code)), starts);
    buffer_free(&code);
    return can_start;
}

/* `return 0` and `exit(0)` are no way to fail. */
static bool is_followed_by_zero(struct range rest)
{
    rest = range_trim(rest);
    return range_starts_with(rest, "0;") || range_starts_with(rest, "(0)");
}

static bool has_check(const struct notation *notation, struct range code, yyjson_val *checks)
{
    bool is_import = false;
    struct range last = {code.start, code.start}, second_last = last;
    for (struct range token = {0}; outline_next_token(notation, &code, &token);) {
        is_import = !strchr("\n;", *token.start) &&
                    (is_import || range_is(token, "include") || range_is(token, "import"));
        /* A module's checks may be used at once, or under other names than its own. */
        bool is_module = range_is(second_last, "require") ||
                         (range_is(last, "from") && !reading_has_any(second_last, checks));
        bool counts = strchr(notation->quotes, *token.start) ? is_module : !is_import;
        if (counts && reading_has_any(token, checks) && !is_followed_by_zero(code))
            return true;
        second_last = last;
        last = token;
    }
    return false;
}

static bool is_never_called(const struct scaffold *scaffold, const struct item *item, yyjson_val *starts)
{
    return range_size(item->name) && item->body.start && !item->is_open &&
           !reading_has_any(item->text, starts) &&
           !range_find((struct range){item->body.end, item->text.end}, "(") &&
           outline_count(&scaffold->notation, scaffold->test, item->name) == 1;
}

bool reading_can_fail(const struct scaffold *scaffold, const struct language *language)
{
    yyjson_val *checks = language_get(language, "checks"), *starts = language_get(language, "starts");
    if (!checks || !scaffold->notation.comment)
        return true;
    struct range rest = scaffold->test;
    size_t unused = 0;
    for (struct item item; outline_next_item(&scaffold->notation, &rest, &item);) {
        if (has_check(&scaffold->notation, item.text, checks) &&
            (++unused > UNUSED_FUNCTIONS_MAX || !is_never_called(scaffold, &item, starts)))
            return true;
    }
    return has_check(&scaffold->notation, rest, checks);
}

bool reading_calls_function(const struct scaffold *scaffold)
{
    const char *at = scaffold->function.start;
    while (at < scaffold->function.end && islower((unsigned char)*at))
        at++;
    return at < scaffold->function.end && scaffold->notation.comment &&
           outline_count(&scaffold->notation, scaffold->test, scaffold->function) > 0;
}
