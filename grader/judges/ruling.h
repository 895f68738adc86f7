/* A ruling is what a checker or an interactor made of one test. */
#ifndef GRADER_JUDGES_RULING_H
#define GRADER_JUDGES_RULING_H

#include "grader/judges/guest.h"

/* The guest's files that the protocols name. */
#define RULING_FOLDER ".jury/"
#define RULING_INPUT RULING_FOLDER "input"
#define RULING_OUTPUT RULING_FOLDER "output"
#define RULING_ANSWER RULING_FOLDER "answer"
#define RULING_FEEDBACK RULING_FOLDER "feedback/"

enum ruling_kind {
    RULING_REJECTED,
    RULING_ACCEPTED,
    RULING_POINTS, /* testlib's, which say nothing of how many there could have been */
    RULING_FAILED, /* it crashed, passed a limit, or said that it had failed */
};

struct test_score {
    bool passed;
    bool is_given, is_share; /* the jury gave a number, and that is a share of the test's score */
    double number;
};

struct ruling {
    enum ruling_kind kind;
    const char *role; /* "checker" or "interactor"; NULL if the host compared */
    bool timed_out;
    double cpu_ms;
    struct buffer message, missing_module;
    struct buffer output; /* what a testlib interactor left for the checker */
    struct test_score score;
};

/* The files that ruling_read needs of a job, or NULL. */
const char *const *ruling_files(enum jury_protocol protocol, bool interacts);

void ruling_read(struct ruling *ruling, enum jury_protocol protocol, const struct mayfly_result *result);
void ruling_free(struct ruling *ruling);

#endif
