/* Short lists of words, which end with NULL. */
#ifndef GRADER_FORMATS_WORDS_H
#define GRADER_FORMATS_WORDS_H

#include <stdbool.h>
#include <string.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static inline bool is_among(const char *word, const char *const *words)
{
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

#endif
