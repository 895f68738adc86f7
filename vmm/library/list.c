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

void list_add_all(struct buffer *list, const char *const *strings)
{
    for (; strings && *strings; strings++)
        buffer_append_string(list, *strings);
}

bool list_set_variable(struct buffer *list, const char *entry)
{
    size_t name_size = strcspn(entry, "=");
    if (!name_size || !entry[name_size])
        return false;
    for (const char *old = NULL; (old = list_next(buffer_bytes(list), old));) {
        if (strncmp(old, entry, name_size + 1) != 0)
            continue;
        size_t size = strlen(old) + 1, offset = (const uint8_t *)old - list->memory;
        memmove(list->memory + offset, old + size, list->end - offset - size);
        list->end -= size;
        break;
    }
    buffer_append_string(list, entry);
    return true;
}
