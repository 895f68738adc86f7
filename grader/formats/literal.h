/* Some data sets saved their tests with Python's str(), which writes almost JSON. */
#ifndef GRADER_FORMATS_LITERAL_H
#define GRADER_FORMATS_LITERAL_H

#include "common/buffer.h"

/*
 * Rewrites the strings of `literal`, and None, True and False, as JSON has them. All else is copied, so text
 * that was no such literal gives text that is no JSON.
 */
void literal_to_json(struct buffer *json, struct mayfly_bytes literal);

#endif
