/* Makes a command's words and variables from a language's row, by filling in each {placeholder}. */
#ifndef LANGUAGES_WORDS_H
#define LANGUAGES_WORDS_H

#include "common/string_list.h"
#include "languages/language.h"

/* The folder in which a compiler leaves what the program needs. */
#define WORDS_OUT "/tmp/mayfly-program"

struct placeholders {
    const struct language *language;
    const char *filename;
    uint32_t memory_mib;
    const char *const *more_sources, *const *flags, *const *wrapper; /* NULL, or NULL-terminated */
    bool may_start_warm; /* the command is a compiler's, and warm_suits its source */
};

/* Each of these adds strings that the list owns. */
void words_add_command(struct string_list *words, yyjson_val *command, const struct placeholders *values);
void words_add_variables(struct string_list *variables, const struct placeholders *values);
void words_add_copies(struct string_list *list, const char *const *strings);

#endif
