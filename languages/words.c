/* No shell reads the words, and what a placeholder gives is not looked at again, so any file name is safe. */
#include "languages/words.h"

#include "common/report.h"
#include "languages/rows.h"

#include <math.h>
#include <string.h>

/* What a runtime such as the JVM needs beside its heap. */
#define RUNTIME_MIB 64

/* A collector must think that its heap is full before the VM is. */
static unsigned heap_mib(unsigned memory_mib)
{
    return fmax(memory_mib - fmax(RUNTIME_MIB, memory_mib / 8.0), memory_mib / 2.0);
}

static bool take(const char **text, const char *placeholder)
{
    bool is_there = strncmp(*text, placeholder, strlen(placeholder)) == 0;
    *text += is_there ? strlen(placeholder) : 0;
    return is_there;
}

static void add_filled(struct string_list *list, struct buffer word, const char *text,
                       const struct placeholders *values)
{
    const char *filename = values->filename;
    buffer_append(&word, "", 0);
    while (*text) {
        if (take(&text, "{file}"))
            buffer_append_string(&word, filename);
        else if (take(&text, "{stem}"))
            buffer_append(&word, filename, (strrchr(filename, '.') ?: strchr(filename, 0)) - filename);
        else if (take(&text, "{out}"))
            buffer_append_string(&word, WORDS_OUT);
        else if (take(&text, "{helpers}"))
            buffer_append_string(&word, ROWS_HELPERS);
        else if (take(&text, "{heap_mib}"))
            buffer_printf(&word, "%u", heap_mib(values->memory_mib));
        else
            buffer_append_byte(&word, *text++);
    }
    string_list_add(list, allocated(strdup(buffer_data(&word))));
    buffer_free(&word);
}

void words_add_copies(struct string_list *list, const char *const *strings)
{
    for (; strings && *strings; strings++)
        string_list_add(list, allocated(strdup(*strings)));
}

/* rustc, for one, refuses a second --edition. */
static bool is_replaced(const char *flag, const char *const *given)
{
    size_t size = strcspn(flag, "=");
    for (; flag[size] && given && *given; given++)
        if (strcspn(*given, "=") == size && strncmp(*given, flag, size) == 0)
            return true;
    return false;
}

static void add_flags(struct string_list *words, const struct placeholders *values)
{
    yyjson_arr_iter flags = yyjson_arr_iter_with(language_get(values->language, "flags"));
    for (yyjson_val *flag; (flag = yyjson_arr_iter_next(&flags));)
        if (!is_replaced(yyjson_get_str(flag) ?: "", values->flags))
            add_filled(words, (struct buffer){0}, yyjson_get_str(flag) ?: "", values);
    words_add_copies(words, values->flags);
}

void words_add_command(struct string_list *words, yyjson_val *command, const struct placeholders *values)
{
    yyjson_arr_iter items = yyjson_arr_iter_with(command);
    words_add_copies(words, values->wrapper);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));) {
        if (yyjson_equals_str(item, "{flags}")) {
            add_flags(words, values);
        } else if (yyjson_equals_str(item, "{sources}")) {
            words_add_copies(words, (const char *[]){values->filename, NULL});
            words_add_copies(words, values->more_sources);
        } else {
            add_filled(words, (struct buffer){0}, yyjson_get_str(item) ?: "", values);
        }
    }
}

void words_add_variables(struct string_list *variables, const struct placeholders *values)
{
    yyjson_obj_iter members = yyjson_obj_iter_with(language_get(values->language, "environment"));
    for (yyjson_val *name; (name = yyjson_obj_iter_next(&members));) {
        struct buffer start = {0};
        buffer_printf(&start, "%s=", yyjson_get_str(name));
        add_filled(variables, start, yyjson_get_str(yyjson_obj_iter_get_val(name)) ?: "", values);
    }
}
