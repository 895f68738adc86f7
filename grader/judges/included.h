/* What a Kattis package says about a solution's language: whether it is allowed, and its included files. */
#ifndef GRADER_JUDGES_INCLUDED_H
#define GRADER_JUDGES_INCLUDED_H

#include "common/string_list.h"
#include "grader/judges/guest.h"

/*
 * Appends each file to the array `files`, and lists those to be compiled with the sample. Returns false if
 * the problem cannot be graded in the sample's language.
 */
bool included_list(struct grading *grading, struct buffer *files, struct string_list *sources);

#endif
