/*
 * Hands each result row to the results file, the summary and the report. Rows are written in the order of the
 * input, so the whole lines in the file say exactly which samples are done.
 */
#ifndef GRADER_REPORT_RESULTS_H
#define GRADER_REPORT_RESULTS_H

#include "grader/report/html.h"
#include "grader/report/resume_note.h"
#include "grader/report/summary.h"

struct results {
    const char *path; /* "-" is stdout */
    int fd;
    bool is_file;
    bool unwritable;    /* a write has failed, or the disk had no room for the file */
    uint64_t size;      /* of the whole rows in the file */
    uint64_t numbering; /* the hash that results_hash_number() makes of those rows' "code_index" */
    struct summary summary;
    struct html *html; /* or NULL */

    /* If set, it takes the rows in place of the summary and the page. It returns false for a foreign row. */
    bool (*count)(void *context, yyjson_val *row);
    void *context;
};

/* Set `path`, `summary` and `html` first. With `resume`, the rows already there are counted and kept. */
bool results_open(struct results *results, const struct fingerprint *fingerprint, bool resume,
                  struct mayfly_error *error);

/* `row` ends in a newline. After a failure the file still holds only whole rows. */
bool results_add(struct results *results, struct mayfly_bytes row, struct mayfly_error *error);

/* Adds a row's "code_index" to a hash of those before it. A row that has none gives -1. */
static inline uint64_t results_hash_number(uint64_t hash, int64_t code_index)
{
    return hash * 1000003 + code_index + 1;
}

bool results_close(struct results *results, struct mayfly_error *error);

#endif
