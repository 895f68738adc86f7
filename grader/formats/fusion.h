/* SandboxFusion's object {"code", "asset"}, which may also stand wherever else tests do. */
#ifndef GRADER_FORMATS_FUSION_H
#define GRADER_FORMATS_FUSION_H

#include "grader/formats/problem.h"

bool fusion_is_test(yyjson_val *value);
bool fusion_read_test(struct problem *problem, yyjson_val *test, struct mayfly_error *error);

#endif
