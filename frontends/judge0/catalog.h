/* Judge0's numbers for languages, and which of them the installed images can serve. */
#ifndef JUDGE0_CATALOG_H
#define JUDGE0_CATALOG_H

#include "languages/language.h"

#define CATALOG_MULTI_FILE 89

struct offer {
    int id;
    const char *title;
    const char *filename; /* Judge0's name for the source; NULL for the row's own */
    bool is_python;       /* so the image's runner can run it */
    struct language language;
};

bool catalog_find(struct offer *offer, double id, struct mayfly_error *error);

/* Writes the members `id` and `name`. */
void catalog_write_offer(struct buffer *text, const struct offer *offer);

/* Writes an array of all that are on offer in one of Judge0's two editions. */
void catalog_write(struct buffer *text, bool is_extra, bool tells_archived);

#endif
