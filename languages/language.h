/*
 * A language is a row of JSON that says how to compile and run a program. Mayfly ships the rows in
 * languages/stock, and an image may add to them or change them. docs/languages.md lists a row's members.
 */
#ifndef LANGUAGES_LANGUAGE_H
#define LANGUAGES_LANGUAGE_H

#include "common/json.h"

#define LANGUAGE_IMAGE_BYTES 256

/* It may be copied, and needs no freeing: what it points to lasts as long as the process. */
struct language {
    const char *name;
    char image[LANGUAGE_IMAGE_BYTES]; /* that has its compiler */
    const struct stock_row *stock;    /* NULL if only the image knows it */
    yyjson_val *own;                  /* the image's row, whose members replace the stock row's; or NULL */
    const char *variant;
};

struct language_query {
    const char *name; /* or an alias, in any case */
    const char *path; /* in place of a name: a file with one of the language's extensions */

    const char *image;         /* the one that must have it; NULL to choose one */
    const char *default_image; /* the first choice, or NULL */
};

/*
 * Reads the images' manifests, and starts no VM. If no row has such a name or extension, the error is
 * MAYFLY_ERROR_INVALID. If there is a row but no image for it, the error is MAYFLY_ERROR_NOT_FOUND.
 */
bool language_find(struct language *language, const struct language_query *query, struct mayfly_error *error);

/* Calls `visit` once for each language that some image has, as language_find would give it. */
void languages_visit(const char *default_image, void (*visit)(void *context, const struct language *language),
                     void *context);

/* True for NULL too. Python that is meant for an image's runner needs no row, and so no language_find. */
bool language_is_python(const char *name);

/*
 * Returns a member of the row, or NULL. If the language has a `variant`, the row's member of that name is an
 * object whose members come first.
 */
yyjson_val *language_get(const struct language *language, const char *key);

/* Whether `text` holds any of the strings in one of a row's lists. */
bool language_texts_in(yyjson_val *list, struct mayfly_bytes text);

bool language_is_called(const struct language *language, struct mayfly_bytes name);
bool language_has_extension(const struct language *language, const char *path);

#endif
