/*
 * Reads a unified diff, and writes it again in one fixed form.
 *
 * git and GNU patch each have their own ideas of which file a diff names. They are only ever given what
 * diff_write made, so the paths that are read here are exactly those that can change.
 */
#ifndef GRADER_ANSWERS_DIFF_H
#define GRADER_ANSWERS_DIFF_H

#include "grader/answers/range.h"

enum diff_action {
    DIFF_CHANGE,
    DIFF_CREATE,
    DIFF_DELETE,
    DIFF_RENAME,
    DIFF_COPY
};

/* What a diff does to one file. */
struct diff_file {
    enum diff_action action;
    struct buffer path;   /* from the top of the repository, which it never leaves */
    struct buffer source; /* of a rename or a copy */
    unsigned old_mode, new_mode;
    struct buffer hashes; /* of the old and the new content, which a binary change needs */
    struct buffer body;   /* its hunks, or its binary data */
    bool is_git, is_binary;
    bool starts_empty; /* its first hunk has no old lines, so the file may not exist yet */
    bool lacks_data;   /* the diff says only that binary files differ */
    bool is_dropped;   /* diff_write leaves it out */
};

struct diff {
    struct diff_file *files;
    size_t count, capacity;
    bool had_crlf;        /* it was saved with CR LF line ends, which may or may not be its files' own */
    bool has_stray_lines; /* a hunk has more lines than it counts */
};

/* Text around the diff is ignored, so there may be no files. Free the diff even after a failure. */
bool diff_read(struct diff *diff, struct range text, struct mayfly_error *error);
void diff_free(struct diff *diff);

/* With `crlf`, the lines of the hunks end in CR LF. */
void diff_write(struct buffer *text, const struct diff *diff, bool crlf);

/* Whether the diff names `path`, as a file that it changes or moves away. */
bool diff_touches(const struct diff *diff, const char *path);

#endif
