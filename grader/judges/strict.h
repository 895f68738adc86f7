/* Runs a solution in one VM and its tests in another, and carries calls between them. */
#ifndef GRADER_JUDGES_STRICT_H
#define GRADER_JUDGES_STRICT_H

#include "grader/judges/guest.h"

struct strict_job {
    struct mayfly_limits limits;    /* of each VM */
    struct mayfly_message solution; /* its handler ends in the guest's strict.serve */
    struct mayfly_message tests;    /* its handler calls the guest's strict.connect */
    struct mayfly_pool *tests_pool; /* NULL for the grading's own */
    struct mayfly_bytes input;      /* stdin of each VM */
};

struct strict_end {
    struct mayfly_result result; /* of the VM that ended first: its status, output and messages */
    bool by_tests; /* that was the tests' VM. The solution's can only choose a failing verdict */
    struct strict_side *side;
};

/* Does what guest_run and guest_charge do, for two VMs. If it returns true, the caller frees the end. */
bool strict_run(struct grading *grading, const struct strict_job *job, struct strict_end *end);
void strict_end_free(struct strict_end *end);

#endif
