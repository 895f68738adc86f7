/* The limits that every command and request shares: their ranges, and their JSON fields. */
#ifndef COMMON_JOB_LIMITS_H
#define COMMON_JOB_LIMITS_H

#include "common/json.h"
#include "common/options.h"

#define LIMIT_SECONDS_MAX 31536000 /* a year */
#define LIMIT_MEMORY_MIB_MIN 16
#define LIMIT_MEMORY_MIB_MAX MAYFLY_MEMORY_MIB_MAX
#define LIMIT_OUTPUT_BYTES_MAX (UINT64_C(1) << 40)

/*
 * Overrides `limits` and `image` with those of timeout, wall_timeout, memory_mib, max_output, seed and image
 * that `object` has, and adds the entries of its `allow` list to `allow`. Strings point into the document.
 * A new timeout clears the old wall timeout if that is the shorter.
 */
bool limits_read_json(yyjson_val *object, struct mayfly_limits *limits, const char **image,
                      struct string_list *allow, struct mayfly_error *error);

#endif
