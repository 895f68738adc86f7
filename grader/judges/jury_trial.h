/* Tries a problem's jury on every test, in VMs that are given nothing of any sample's. */
#ifndef GRADER_JUDGES_JURY_TRIAL_H
#define GRADER_JUDGES_JURY_TRIAL_H

#include "grader/judges/jury.h"

/* Sets the outcome's `tests_free`. Returns false if the jury is broken, or after a grader_error. */
bool jury_try(const struct jury *jury, struct grading *grading);

#endif
