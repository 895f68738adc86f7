/* Keeps the rows of languages, each parsed once for the process. Threads may call these at once. */
#ifndef LANGUAGES_ROWS_H
#define LANGUAGES_ROWS_H

#include "common/file_list.h"
#include "common/json.h"

/* Where a compiler finds a stock row's helpers. */
#define ROWS_HELPERS "/tmp/mayfly-language"

struct stock_row {
    yyjson_val *row;
    struct file_list helpers; /* the files of the folder that has the row's name */
    struct stock_row *next;
};

const struct stock_row *rows_stock(void); /* the first of a list, in the order of their names */
const struct stock_row *rows_stock_named(const char *name);

/* Returns an image's own row, or NULL if the text is not an object with a name. */
yyjson_val *rows_own(const char *text);

#endif
