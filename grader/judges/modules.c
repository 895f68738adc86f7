/* A list of modules is one text, in which a newline comes before and after each name. */
#include "grader/judges/modules.h"

#include "grader/judges/judge.h"

#include <ctype.h>
#include <stdatomic.h>

#define NAME_BYTES_MAX 100

static struct buffer usual_modules, data_modules; /* never changed once `listed` is set */
static atomic_bool listed;
static pthread_mutex_t listing = PTHREAD_MUTEX_INITIALIZER;

static bool list_image(struct buffer *list, struct mayfly_pool *pool, const struct grade_options *options,
                       struct mayfly_error *error)
{
    struct grading grading = {.pool = pool, .options = options, .problem = &(struct problem){0}};
    struct mayfly_message request = {(struct mayfly_bytes[]){bytes_of_string("grade.modules")}, 1};
    buffer_truncate(list, 0);
    return judge_ask(&grading, request, list, error);
}

bool modules_list(struct mayfly_pool *usual, struct mayfly_pool *data, const struct grade_options *options,
                  struct mayfly_error *error)
{
    pthread_mutex_lock(&listing);
    bool is_listed = listed || (list_image(&usual_modules, usual, options, error) &&
                                list_image(&data_modules, data, options, error));
    listed = is_listed;
    pthread_mutex_unlock(&listing);
    return is_listed;
}

static bool is_name_byte(unsigned char byte)
{
    return isalnum(byte) || byte == '_';
}

/* Looks for the package of a dotted name. */
static bool has(const struct buffer *list, struct mayfly_bytes module)
{
    char line[NAME_BYTES_MAX + 2] = "\n";
    const char *name = module.data;
    size_t size = 0;
    for (; size < module.size && size < NAME_BYTES_MAX && is_name_byte(name[size]); size++)
        line[size + 1] = name[size];
    line[size + 1] = '\n';
    return size && (size == module.size || name[size] == '.') &&
           memmem(list->data, list->size, line, size + 2);
}

bool modules_in_data(struct mayfly_bytes module)
{
    return listed && has(&data_modules, module) && !has(&usual_modules, module);
}

static bool take_prefix(struct mayfly_bytes *text, const char *prefix)
{
    struct mayfly_bytes rest = *text, start;
    if (!bytes_split(&rest, &start, strlen(prefix)) || !bytes_equal_string(start, prefix))
        return false;
    *text = rest;
    return true;
}

static struct mayfly_bytes take_until(struct mayfly_bytes *text, const char *stops)
{
    size_t size = 0;
    while (size < text->size && !strchr(stops, ((const char *)text->data)[size]))
        size++;
    struct mayfly_bytes part;
    bytes_split(text, &part, size);
    return part;
}

bool modules_foresee_data(struct mayfly_bytes program)
{
    while (listed && program.size) {
        if (take_prefix(&program, "\n") || take_prefix(&program, "\r"))
            continue;
        if (take_prefix(&program, "#")) {
            take_until(&program, "\r\n");
            continue;
        }
        if (!take_prefix(&program, "import ") && !take_prefix(&program, "from "))
            return false;
        struct mayfly_bytes module = take_until(&program, " ,;\r\n");
        if (!has(&usual_modules, module))
            return has(&data_modules, module);
        take_until(&program,
                   ";\r\n"); /* a statement after a semicolon could be anything, and ends the search */
    }
    return false;
}
