/* Growing arrays of strings, in the form that argv has. */
#ifndef COMMON_STRING_LIST_H
#define COMMON_STRING_LIST_H

#include <stdbool.h>
#include <stddef.h>

/* A zeroed list is empty. `items` is NULL while it is, and NULL-terminated after. Strings are not copied. */
struct string_list {
    const char **items;
    size_t count;
};

void string_list_add(struct string_list *list, const char *string);
bool string_list_has(const struct string_list *list, const char *string);
void string_list_free(struct string_list *list);
void string_list_free_all(struct string_list *list); /* frees the strings too */

#endif
