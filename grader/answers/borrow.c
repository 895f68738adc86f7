/*
 * Only single statements are borrowed, and only for a name that would otherwise be undefined, since the rest
 * of another fence may be a draft, an example or no Python at all.
 */
#include "grader/answers/borrow.h"

#include "common/report.h"

#include <stdlib.h>

struct offer {
    struct range text;
    size_t fence;
    bool is_definition, is_taken;
    size_t next_to_scan;
};

/* A later fence's imports and variables may be those of an example. */
enum loan {
    LOAN_DEFINITIONS,
    LOAN_LATER,
    LOAN_EARLIER
};

struct lender {
    struct offer *offers; /* in the answer's order. They are numbered from 1, so that 0 means none */
    size_t count, capacity;
    size_t fence;         /* whose statements are being offered */
    struct names offered; /* a name's value is the number of the offer that defines it */
    struct names own;     /* what the chosen code does with each name */
    size_t to_scan;       /* starts a list of the taken offers, whose own needs are not yet met */
};

/* Among the fences before the chosen one the last to define a name wins, and after it the first. */
static void offer_name(struct lender *lender, struct range text, bool is_earlier)
{
    struct name *name = names_add(&lender->offered, text);
    if (is_earlier || !name->value)
        name->value = lender->count;
}

static struct offer *add_offer(struct lender *lender, struct range text)
{
    if (++lender->count >= lender->capacity) {
        lender->capacity = 2 * lender->capacity + 16;
        lender->offers = allocated(reallocarray(lender->offers, lender->capacity, sizeof *lender->offers));
    }
    lender->offers[lender->count] = (struct offer){.text = text, .fence = lender->fence};
    return &lender->offers[lender->count];
}

static bool has_only_imports(struct range code)
{
    for (struct line line; syntax_next_line(&code, &line);) {
        if (!syntax_is_import(line))
            return false;
    }
    return true;
}

static void offer_import(struct lender *lender, struct range text, bool stands_apart, bool is_earlier)
{
    add_offer(lender, text)->is_taken = stands_apart && text.end[-1] == '*';
    struct names names = {0};
    names_scan(&names, text);
    for (struct name *name = NULL; (name = names_next(&names, name));)
        offer_name(lender, name->text, is_earlier);
    names_free(&names);
}

static void offer_statements(struct lender *lender, struct range code, enum loan loan)
{
    bool is_earlier = loan == LOAN_EARLIER, lends_all = loan != LOAN_DEFINITIONS;
    bool stands_apart = is_earlier && has_only_imports(code);
    struct range name, rest;
    for (struct statement statement; syntax_next_statement(&code, &statement);) {
        if (range_size(statement.head.indent))
            continue;
        bool defines = statement.has_body || syntax_starts_with(statement.head, "class");
        defines = defines && syntax_definition(statement.head, &name, &rest);
        if (defines || (lends_all && syntax_assignment(statement.head, &name))) {
            add_offer(lender, statement.text)->is_definition = defines;
            offer_name(lender, name, is_earlier);
        } else if (lends_all && syntax_is_import(statement.head)) {
            offer_import(lender, statement.text, stands_apart, is_earlier);
        }
    }
}

static void take_free_names(struct lender *lender, const struct names *names, bool only_definitions)
{
    for (struct name *name = NULL; (name = names_next(names, name));) {
        const struct name *offered = names_find(&lender->offered, name->text);
        const struct name *own = names_find(&lender->own, name->text);
        if (!name->used || name->bound || name->imported || !offered ||
            (own && (own->bound || own->imported)))
            continue;
        struct offer *offer = &lender->offers[offered->value];
        if (offer->is_taken || (only_definitions && !offer->is_definition))
            continue;
        offer->is_taken = true;
        offer->next_to_scan = lender->to_scan;
        lender->to_scan = offered->value;
    }
}

static void add_provided(struct lender *lender, struct range code)
{
    struct range name, rest;
    for (struct statement statement; syntax_next_statement(&code, &statement);) {
        if (statement.has_body && syntax_definition(statement.head, &name, &rest))
            names_add(&lender->own, name)->bound = true;
    }
}

/* Nothing may go before an import from __future__. */
static const char *end_of_future_imports(struct range code)
{
    const char *end = code.start;
    for (struct line line; syntax_next_line(&code, &line);) {
        if (range_starts_with(line.code, "from __future__ "))
            end = code.start;
    }
    return end;
}

static bool is_constant(struct range name)
{
    while (name.start < name.end && !islower((unsigned char)*name.start))
        name.start++;
    return name.start == name.end;
}

/* Whether the code only adds imports and constants, and does not show how to import the answer. */
static bool is_afterthought(struct range code, const struct names *own, const struct names *wanted)
{
    struct range rest = code, assigned;
    for (struct line line; syntax_next_line(&rest, &line);) {
        if (!syntax_is_import(line) && !(syntax_assignment(line, &assigned) && is_constant(assigned)))
            return false;
    }
    struct names names = {0};
    names_scan(&names, code);
    bool imports_answer = false;
    for (struct name *name = NULL; (name = names_next(&names, name));) {
        const struct name *defined = names_find(own, name->text);
        imports_answer |= name->imported && defined && defined->bound && names_find(wanted, name->text);
    }
    names_free(&names);
    return !imports_answer;
}

static void take_offers(struct lender *lender, const struct range *codes, const enum loan *loans,
                        size_t count, size_t chosen, const struct names *wanted)
{
    lender->count = 0;
    names_free(&lender->offered);
    for (lender->fence = 0; lender->fence < count; lender->fence++) {
        if (lender->fence != chosen)
            offer_statements(lender, codes[lender->fence], loans[lender->fence]);
    }
    take_free_names(lender, &lender->own, false);
    take_free_names(lender, wanted, true);
    while (lender->to_scan) {
        struct names names = {0};
        names_scan(&names, lender->offers[lender->to_scan].text);
        lender->to_scan = lender->offers[lender->to_scan].next_to_scan;
        take_free_names(lender, &names, false);
        names_free(&names);
    }
}

/* A fence that has lent a function is part of the answer. Returns whether that is news of any. */
static bool widen_loans(const struct lender *lender, enum loan *loans)
{
    bool is_wider = false;
    for (size_t number = 1; number <= lender->count; number++) {
        const struct offer *offer = &lender->offers[number];
        if (offer->is_taken && loans[offer->fence] == LOAN_DEFINITIONS) {
            loans[offer->fence] = LOAN_LATER;
            is_wider = true;
        }
    }
    return is_wider;
}

void borrow_append(struct buffer *program, const struct range *codes, size_t count, size_t chosen,
                   size_t last, const struct names *wanted, struct range provided)
{
    struct lender lender = {0};
    struct range code = codes[chosen];
    names_scan(&lender.own, code);
    add_provided(&lender, provided);
    enum loan *loans = allocated(calloc(count, sizeof *loans));
    for (size_t i = 0; i < count; i++) {
        if (i <= last)
            loans[i] = LOAN_EARLIER;
        else if (is_afterthought(codes[i], &lender.own, wanted))
            loans[i] = LOAN_LATER;
    }
    take_offers(&lender, codes, loans, count, chosen, wanted);
    if (widen_loans(&lender, loans))
        take_offers(&lender, codes, loans, count, chosen, wanted);
    free(loans);

    const char *place = end_of_future_imports(code);
    range_append(program, (struct range){code.start, place});
    for (size_t number = 1; number <= lender.count; number++) {
        if (lender.offers[number].is_taken) {
            range_append(program, lender.offers[number].text);
            buffer_append_byte(program, '\n');
        }
    }
    range_append(program, (struct range){place, code.end});
    names_free(&lender.offered);
    names_free(&lender.own);
    free(lender.offers);
}
