/* Growing arrays of files for a job. */
#ifndef COMMON_FILE_LIST_H
#define COMMON_FILE_LIST_H

#include <mayfly.h>

/* A zeroed list is empty. It owns its files' paths, and not their contents. */
struct file_list {
    struct mayfly_file *items;
    size_t count;
};

void file_list_add(struct file_list *list, const char *prefix, struct mayfly_file file); /* before its path */
void file_list_free(struct file_list *list);

#endif
