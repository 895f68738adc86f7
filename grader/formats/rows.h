/*
 * Cuts a file into rows without parsing them, so that memory holds one at a time and a broken one spoils no
 * other. A file may hold JSON Lines, arrays of objects, indented objects one after another, an array of lists
 * of texts, or EvalPlus's results.
 */
#ifndef GRADER_FORMATS_ROWS_H
#define GRADER_FORMATS_ROWS_H

#include "common/buffer.h"

struct row {
    struct mayfly_bytes text; /* lasts until the next row is read */
    uint64_t index;           /* the number of rows before it */
    uint64_t line;            /* where it starts, from 1 */
    const char *failure;      /* if not NULL, why there is no text */
};

struct rows;

struct rows *rows_open(int fd); /* the descriptor stays the caller's */
void rows_close(struct rows *rows);

/* Returns false at the end. A file that is cut short gives a last row that has a failure. */
bool rows_next(struct rows *rows, struct row *row);

/* Folds a row into a hash, to tell later whether a file has changed. */
uint64_t row_hash(const struct row *row, uint64_t hash);

#endif
