/* Reads the installation's stock rows, and remembers those that images have brought. */
#include "languages/rows.h"

#include "common/files.h"
#include "common/report.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define STOCK_FOLDER "%s/libexec/mayfly/languages"

static struct stock_row *first_stock;

static yyjson_val *parse_row(struct mayfly_bytes text)
{
    struct mayfly_error ignored;
    yyjson_doc *document = json_parse(text, &ignored);
    if (json_get_c_string(json_get(yyjson_doc_get_root(document), "name")))
        return yyjson_doc_get_root(document);
    yyjson_doc_free(document);
    return NULL;
}

static const char *name_of(const struct stock_row *stock)
{
    return yyjson_get_str(json_get(stock->row, "name"));
}

static bool read_file(struct buffer *content, const char *folder, const char *name)
{
    char path[PATH_MAX];
    return path_format(path, "%s/%s", folder, name) && files_read_whole(content, path);
}

struct reading {
    char folder[PATH_MAX];
    struct stock_row *stock;
};

static bool add_helper(void *context, int directory_fd, const char *name)
{
    (void)directory_fd;
    struct reading *reading = context;
    struct buffer content = {0};
    read_file(&content, reading->folder, name);
    file_list_add(&reading->stock->helpers, ROWS_HELPERS "/",
                  (struct mayfly_file){name, buffer_bytes(&content), 0});
    return true;
}

static bool add_stock(void *folder, int directory_fd, const char *name)
{
    (void)directory_fd;
    struct buffer text = {0};
    yyjson_val *row = read_file(&text, folder, name) ? parse_row(buffer_bytes(&text)) : NULL;
    buffer_free(&text);
    if (!row)
        return true;
    struct reading reading = {.stock = allocated(calloc(1, sizeof *reading.stock))};
    reading.stock->row = row;
    if (path_format(reading.folder, "%s/%s", (const char *)folder, name_of(reading.stock)))
        files_visit(reading.folder, add_helper, &reading);

    struct stock_row **place = &first_stock;
    while (*place && strcmp(name_of(*place), name_of(reading.stock)) < 0)
        place = &(*place)->next;
    reading.stock->next = *place;
    *place = reading.stock;
    return true;
}

static void read_stock(void)
{
    char folder[PATH_MAX];
    if (path_format(folder, STOCK_FOLDER, mayfly_prefix()))
        files_visit(folder, add_stock, folder);
}

const struct stock_row *rows_stock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_stock);
    return first_stock;
}

const struct stock_row *rows_stock_named(const char *name)
{
    const struct stock_row *stock = rows_stock();
    while (stock && strcmp(name_of(stock), name) != 0)
        stock = stock->next;
    return stock;
}

yyjson_val *rows_own(const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct own_row {
        char *text;
        yyjson_val *row;
        struct own_row *next;
    } * first;

    pthread_mutex_lock(&lock);
    struct own_row *own = first;
    while (own && strcmp(own->text, text) != 0)
        own = own->next;
    if (!own) {
        own = allocated(malloc(sizeof *own));
        *own = (struct own_row){allocated(strdup(text)), parse_row(bytes_of_string(text)), first};
        first = own;
    }
    pthread_mutex_unlock(&lock);
    return own->row;
}
