/* Runs repository.sh in a clean VM, with the files that it needs, and reads its notes. */
#ifndef GRADER_JUDGES_REPOSITORY_JOB_H
#define GRADER_JUDGES_REPOSITORY_JOB_H

#include "grader/answers/diff.h"
#include "grader/judges/guest.h"

struct repository_job {
    const struct diff *test_patch;
    const struct diff *patch; /* NULL to run no command, in a VM that has nothing of the sample's */
    struct buffer settings;   /* the paths that are under PROTECT_SETTINGS, one a line */

    struct mayfly_result result; /* its output is the log, and its files are the JUnit reports */
    struct range notes;          /* those that were written before the command began */
    bool is_ready;               /* both patches were applied */
};

/* Returns false after recording a grader_error. Free the job in either case. */
bool repository_job_run(struct repository_job *job, struct grading *grading,
                        const struct mayfly_limits *limits);
void repository_job_free(struct repository_job *job);

/* Takes the next note that starts with `word` off `notes`, and gives the rest of its line. */
bool repository_take_note(struct range *notes, const char *word, struct range *rest);

#endif
