/* Whether a name is bound or used is told from the tokens on either side of it, without a parser. */
#include "grader/answers/names.h"

#include "common/hash.h"
#include "common/report.h"

#include <stdlib.h>

/* The table's address is the seed, so that a text cannot be written to make its names collide. */
static struct name *slot_of(const struct names *names, struct range text)
{
    for (uint64_t at = hash64(text.start, range_size(text), (uintptr_t)names->slots);; at++) {
        struct name *slot = &names->slots[at & (names->capacity - 1)];
        if (!slot->text.start ||
            (range_size(slot->text) == range_size(text) && range_starts_with_range(slot->text, text)))
            return slot;
    }
}

struct name *names_find(const struct names *names, struct range text)
{
    struct name *slot = names->count ? slot_of(names, text) : NULL;
    return slot && slot->text.start ? slot : NULL;
}

struct name *names_next(const struct names *names, struct name *name)
{
    for (size_t at = name ? name - names->slots + 1 : 0; at < names->capacity; at++) {
        if (names->slots[at].text.start)
            return &names->slots[at];
    }
    return NULL;
}

struct name *names_add(struct names *names, struct range text)
{
    if (2 * names->count >= names->capacity) {
        struct names old = *names;
        names->capacity = 2 * old.capacity ?: 16;
        names->slots = allocated(calloc(names->capacity, sizeof *names->slots));
        for (struct name *name = NULL; (name = names_next(&old, name));)
            *slot_of(names, name->text) = *name;
        names_free(&old);
    }
    struct name *slot = slot_of(names, text);
    if (!slot->text.start) {
        slot->text = text;
        names->count++;
    }
    return slot;
}

void names_free(struct names *names)
{
    free(names->slots);
    *names = (struct names){0};
}

/* In `import a.b, c as d` and `from e import f`, the imported names are a, d and f. */
static void scan_import(struct names *names, struct range code)
{
    struct range name = {0}, previous = range_of(bytes_of_string(""));
    for (struct range token; syntax_next_token(&code, &token); previous = token) {
        if (range_is(token, ",") && name.start)
            names_add(names, name)->imported = true;
        if (range_is(token, "import") || range_is(token, ","))
            name = (struct range){0};
        else if (syntax_is_name(token) && (!name.start || range_is(previous, "as")))
            name = token;
    }
    if (name.start)
        names_add(names, name)->imported = true;
}

/* Returns the line's last `=` outside brackets, before which are the targets of an assignment. */
static const char *end_of_targets(struct range code)
{
    const char *end = code.start;
    long depth = 0;
    for (struct range token; syntax_next_token(&code, &token) && !range_is(token, "lambda");) {
        depth += syntax_depth_change(token);
        if (!depth && range_is(token, "="))
            end = token.start;
    }
    return end;
}

static bool is_one_of(struct range token, const char *signs)
{
    return range_size(token) == 1 && *token.start && strchr(signs, *token.start);
}

static void scan_line(struct names *names, struct line line)
{
    struct range code, token, next, previous = range_of(bytes_of_string(","));
    bool defines = syntax_definition(line, &token, &code);
    if (defines)
        names_add(names, token)->bound = true;
    else
        code = line.code;
    bool has_parameters = defines && !syntax_starts_with(line, "class"), in_targets = false;
    const char *targets_end = end_of_targets(code);
    long depth = 0;
    for (bool more = syntax_next_token(&code, &token); more; previous = token, token = next) {
        more = syntax_next_token(&code, &next);
        if (!more)
            next = (struct range){code.end, code.end};
        depth += syntax_depth_change(token);
        if (range_is(token, "for") || range_is(token, "lambda"))
            in_targets = true;
        else if (range_is(token, "in") || range_is(token, ":"))
            in_targets = false;
        if (!syntax_is_name(token) || range_is(previous, "."))
            continue;
        bool is_parameter = has_parameters && depth == 1 && is_one_of(previous, "(,*\n");
        bool is_target =
            token.start < targets_end && !depth && is_one_of(previous, ",*=;") && !is_one_of(next, ".[(");
        if (is_parameter || is_target || in_targets || range_is(previous, "as") || range_is(next, ":="))
            names_add(names, token)->bound = true;
        else if (!range_is(next, "="))
            names_add(names, token)->used = true;
    }
}

void names_scan(struct names *names, struct range code)
{
    for (struct line line; syntax_next_line(&code, &line);) {
        if (syntax_is_import(line))
            scan_import(names, line.code);
        else
            scan_line(names, line);
    }
}
