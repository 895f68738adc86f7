/* The note beside a results file that says what its rows were made from, so that --resume can tell a change.
 */
#ifndef GRADER_REPORT_RESUME_NOTE_H
#define GRADER_REPORT_RESUME_NOTE_H

#include <mayfly.h>

#define RESUME_NOTE_SUFFIX ".resume"

/* Hashes of everything that a run's verdicts depend on. */
struct fingerprint {
    bool known; /* false for samples that can be read only once */
    uint64_t samples, problems, options;
};

/* If the fingerprint is not known, removes any old note instead. Sets errno when it fails. */
bool resume_note_write(const char *path, const struct fingerprint *fingerprint);

/* Fails, and says what has changed, unless the note holds this fingerprint. */
bool resume_note_check(const char *path, const struct fingerprint *fingerprint, struct mayfly_error *error);

#endif
