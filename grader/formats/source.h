/* Looks for things in Python source without parsing it. */
#ifndef GRADER_FORMATS_SOURCE_H
#define GRADER_FORMATS_SOURCE_H

#include "common/encoding.h"
#include "common/json.h"

#include <ctype.h>

static inline bool source_is_name_byte(unsigned char byte)
{
    return isalnum(byte) || byte == '_' || byte >= 0x80;
}

bool source_contains(struct mayfly_bytes source, const char *part);

/* Counts the places where `source` has `name` as a whole word, and not as an attribute. */
size_t source_count_mentions(struct mayfly_bytes source, struct mayfly_bytes name);

/* Returns the name that `source` starts with, which may be empty. */
struct mayfly_bytes source_first_name(struct mayfly_bytes source);

/* Returns the first line that begins with `start`, or NULL. */
const char *source_find_line(struct mayfly_bytes source, const char *start);

/* A string's text without a byte order mark. Empty for any other value. */
struct mayfly_bytes source_of(yyjson_val *value);

/* Takes the blanks and line ends off both ends. */
struct mayfly_bytes source_trimmed(struct mayfly_bytes source);

bool source_starts_with(struct mayfly_bytes source, const char *start);
bool source_ends_with(struct mayfly_bytes source, const char *end);

#endif
