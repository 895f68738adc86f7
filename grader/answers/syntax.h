/*
 * Enough of Python's syntax to tell code from its strings and comments, and to see what it defines. It
 * rejects nothing, and takes time in proportion to the text.
 */
#ifndef GRADER_ANSWERS_SYNTAX_H
#define GRADER_ANSWERS_SYNTAX_H

#include "grader/answers/range.h"

/* A logical line, which goes on over line ends while a bracket or a string is open. */
struct line {
    struct range indent;
    struct range code; /* from its first token to its last */
};

/* A line with its decorators, and with the lines that are indented under it. */
struct statement {
    struct range text;
    struct line head; /* the first line that is not a decorator */
    bool has_body;    /* after its colon there is more than a docstring, `pass` or `...` */
};

/* Each takes the next of its kind off `rest`, and returns false if there is none. */
bool syntax_next_token(struct range *rest, struct range *token); /* a line end is a token */
bool syntax_next_line(struct range *rest, struct line *line);
bool syntax_next_statement(struct range *rest, struct statement *statement);

bool syntax_is_name(struct range token);
int syntax_depth_change(struct range token); /* 1 for an opening bracket, -1 for a closing one, else 0 */

/* Whether the line's first token is `word`. */
bool syntax_starts_with(struct line line, const char *word);

/* Gives the name after `def` or `class`, and what follows it. False for any other line. */
bool syntax_definition(struct line line, struct range *name, struct range *rest);
bool syntax_takes_self(struct range parameters); /* which are what follows the name */

/* Gives the name in `NAME = ...` or `NAME: TYPE = ...`. */
bool syntax_assignment(struct line line, struct range *name);

bool syntax_is_import(struct line line);

#endif
