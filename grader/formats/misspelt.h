/* Notices a key that was meant to change verdicts, but is ignored. */
#ifndef GRADER_FORMATS_MISSPELT_H
#define GRADER_FORMATS_MISSPELT_H

#include "common/json.h"

#define MISSPELT_WARNING_BYTES 128

/* Returns the key that this one nearly is, or NULL. */
const char *misspelt_key(const char *key);

/* Writes a warning about the first such key of an object, unless `warning` has one already. */
void misspelt_warn(char warning[MISSPELT_WARNING_BYTES], yyjson_val *object);

#endif
