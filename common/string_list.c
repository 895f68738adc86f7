/* Growing arrays of strings. */
#include "common/string_list.h"

#include "common/report.h"

#include <stdlib.h>
#include <string.h>

void string_list_add(struct string_list *list, const char *string)
{
    list->items = allocated(reallocarray(list->items, list->count + 2, sizeof(*list->items)));
    list->items[list->count++] = string;
    list->items[list->count] = NULL;
}

bool string_list_has(const struct string_list *list, const char *string)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], string) == 0)
            return true;
    return false;
}

void string_list_free(struct string_list *list)
{
    free(list->items);
    *list = (struct string_list){0};
}

void string_list_free_all(struct string_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free((char *)list->items[i]);
    string_list_free(list);
}
