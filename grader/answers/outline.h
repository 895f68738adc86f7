/*
 * Cuts code in a language with braces into its items: imports, functions, classes and the like. It only helps
 * to put an honest answer together. Nothing that it finds is relied on to keep an answer from cheating.
 */
#ifndef GRADER_ANSWERS_OUTLINE_H
#define GRADER_ANSWERS_OUTLINE_H

#include "grader/answers/range.h"
#include "languages/language.h"

struct notation {
    const char *comment; /* what starts one that runs to the line's end; NULL if the language has no braces */
    const char *quotes;  /* the marks around strings */
};

struct notation outline_notation(const struct language *language);

/*
 * Takes a name, a whole string, a line end or one other byte off `rest`, and passes over comments. `token`
 * must hold the one before, or be zeroed.
 */
bool outline_next_token(const struct notation *notation, struct range *rest, struct range *token);

struct item {
    struct range text; /* with the comments before it */
    struct range name; /* that it defines; empty if it defines none */
    struct range body; /* between its outermost braces; `start` is NULL if it has none */
    bool is_class;     /* or the like, so that its body holds items too */
    bool is_open;      /* the text ends inside its body */
};

/* Takes the next item off `rest`. Returns false at the end, and at a brace that closes nothing. */
bool outline_next_item(const struct notation *notation, struct range *rest, struct item *item);

/* Returns how many more braces the code opens than it closes. */
long outline_depth(const struct notation *notation, struct range code);

/* Counts a name's uses outside comments and strings. */
size_t outline_count(const struct notation *notation, struct range code, struct range name);

#endif
