/* Chooses the field that holds the answer to a patch row. */
#ifndef GRADER_ANSWERS_PATCH_FIELD_H
#define GRADER_ANSWERS_PATCH_FIELD_H

#include "grader/answers/field.h"
#include "grader/answers/origin.h"

/* Whether the row has "patch" or "model_patch", and its problem is a patch row. */
bool patch_field_applies(struct origin *origin);

bool patch_field_choose(struct field *field, yyjson_val *row, struct mayfly_error *error);

#endif
