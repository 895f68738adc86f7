/* Packed lists of strings. */
#include "list.h"

#include <stdlib.h>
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

bool list_is_variable(const char *entry)
{
    return *entry != '=' && strchr(entry, '=');
}

const char *list_value_of(struct mayfly_bytes list, const char *name)
{
    for (const char *entry = NULL; (entry = list_next(list, entry));)
        if (strncmp(entry, name, strlen(name)) == 0)
            return entry + strlen(name);
    return NULL;
}

static int compare_names(const char *one, const char *other)
{
    for (; *one == *other && *one && *one != '='; one++)
        other++;
    return (unsigned char)*one - (unsigned char)*other;
}

static int compare_by_name_then_place(const void *first, const void *second)
{
    const char *one = *(char *const *)first, *other = *(char *const *)second;
    return compare_names(one, other) ?: (one > other) - (one < other);
}

/* A request may have 100,000 variables, so the repeated names are found by sorting. */
void list_set_variables(struct buffer *list, struct mayfly_bytes variables)
{
    if (!variables.size || !buffer_append(list, variables.data, variables.size))
        return;
    size_t count = list_count(buffer_bytes(list));
    char **entries = calloc(count + 1, sizeof *entries);
    if (!entries) {
        list->failed = true;
        return;
    }
    char *end = list->data + list->size, *kept = list->data, **place = entries;
    for (char *entry = list->data; entry < end; entry += strlen(entry) + 1)
        *place++ = entry;
    qsort(entries, count, sizeof *entries, compare_by_name_then_place);
    for (size_t i = 1; i < count; i++)
        if (compare_names(entries[i - 1], entries[i]) == 0)
            *entries[i - 1] = '='; /* no variable starts so */
    free(entries);

    for (char *entry = list->data, *next; entry < end; entry = next) {
        next = entry + strlen(entry) + 1;
        if (*entry != '=')
            kept = (char *)memmove(kept, entry, next - entry) + (next - entry);
    }
    buffer_truncate(list, kept - list->data);
}
