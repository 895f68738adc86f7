/* Lists of strings packed end to end, each with its NUL: arguments, environments, module names. */
#ifndef LIBRARY_LIST_H
#define LIBRARY_LIST_H

#include "common/buffer.h"

/* The string after `previous`, or the first if that is NULL; NULL at the end. */
const char *list_next(struct mayfly_bytes list, const char *previous);
uint32_t list_count(struct mayfly_bytes list);
bool list_add(struct buffer *list, const char *string);
void list_add_all(struct buffer *list, const char *const *strings); /* NULL, or NULL-terminated */

/* Adds NAME=VALUE, in place of any earlier entry for NAME. False if it does not have that form. */
bool list_set_variable(struct buffer *list, const char *entry);

#endif
