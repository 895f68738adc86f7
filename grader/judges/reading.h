/* What the text of a test that is not Python shows, without compiling it. */
#ifndef GRADER_JUDGES_READING_H
#define GRADER_JUDGES_READING_H

#include "grader/answers/scaffold.h"

bool reading_has_any(struct range text, yyjson_val *parts); /* `parts` is a list in a language's row */

/* False if the language lists `starts`, and the test has none of them outside its comments. */
bool reading_can_start(const struct scaffold *scaffold, yyjson_val *starts);

/* False if the test has none of its language's `checks`, or has them only in functions that it never calls.
 */
bool reading_can_fail(const struct scaffold *scaffold, const struct language *language);

/*
 * Whether the test surely calls the function that the answer must define. A plain word such as strlen may
 * name the library's function too, and the compiler may prefer that.
 */
bool reading_calls_function(const struct scaffold *scaffold);

#endif
