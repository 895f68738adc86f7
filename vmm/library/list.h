/* Lists of strings packed end to end, each with its NUL: arguments, environments, module names. */
#ifndef LIBRARY_LIST_H
#define LIBRARY_LIST_H

#include "common/buffer.h"

/* The string after `previous`, or the first if that is NULL; NULL at the end. */
const char *list_next(struct mayfly_bytes list, const char *previous);
uint32_t list_count(struct mayfly_bytes list);
bool list_add(struct buffer *list, const char *string);
void list_add_all(struct buffer *list, const char *const *strings); /* NULL, or NULL-terminated */

bool list_is_variable(const char *entry);                              /* it has the form NAME=VALUE */
const char *list_value_of(struct mayfly_bytes list, const char *name); /* or NULL; `name` ends with its = */

/* Adds variables to a list of them. Where a name comes more than once, only its last entry stays. */
void list_set_variables(struct buffer *list, struct mayfly_bytes variables);

#endif
