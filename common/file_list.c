/* Growing arrays of files for a job. */
#include "common/file_list.h"

#include "common/buffer.h"
#include "common/report.h"

#include <stdlib.h>

void file_list_add(struct file_list *list, const char *prefix, struct mayfly_file file)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s%s", prefix, file.path);
    file.path = path.data;
    list->items = allocated(reallocarray(list->items, list->count + 1, sizeof file));
    list->items[list->count++] = file;
}

void file_list_free(struct file_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free((char *)list->items[i].path);
    free(list->items);
    *list = (struct file_list){0};
}
