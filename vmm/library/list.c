/* Packed lists of strings. */
#include "list.h"

#include <string.h>

const char *list_next(struct mayfly_bytes list, const char *previous)
{
    size_t offset = previous ? (size_t)(previous - (const char *)list.data) + strlen(previous) + 1 : 0;
    return offset < list.size ? (const char *)list.data + offset : NULL;
}

uint32_t list_count(struct mayfly_bytes list)
{
    uint32_t count = 0;
    for (const char *entry = NULL; (entry = list_next(list, entry));)
        count++;
    return count;
}

bool list_add(struct buffer *list, const char *string)
{
    return buffer_append(list, string, strlen(string) + 1);
}

void list_add_all(struct buffer *list, const char *const *strings)
{
    for (; strings && *strings; strings++)
        list_add(list, *strings);
}

bool list_set_variable(struct buffer *list, const char *entry)
{
    size_t name_size = strcspn(entry, "=");
    if (!name_size || !entry[name_size])
        return false;
    for (const char *old = NULL; (old = list_next(buffer_bytes(list), old));) {
        if (strncmp(old, entry, name_size + 1) != 0)
            continue;
        size_t size = strlen(old) + 1, offset = old - list->data;
        memmove(list->data + offset, old + size, list->size - offset - size);
        buffer_truncate(list, list->size - size);
        break;
    }
    list_add(list, entry);
    return true;
}
