/* Knows some tests by their text alone, so that a row which brings its own need not wait for a plan. */
#ifndef GRADER_JUDGES_SHORTCUT_H
#define GRADER_JUDGES_SHORTCUT_H

#include <mayfly.h>

/*
 * True only for a script that surely is one test and surely fails with no answer: it defines and imports
 * nothing, and begins by asserting something of a call to a function that is no builtin. It may still not
 * compile.
 */
bool shortcut_is_one_assertion_script(struct mayfly_bytes test);

#endif
