/* Finds the data set's own solutions in a row, which `mayfly check` grades. */
#ifndef GRADER_FORMATS_KNOWN_ANSWERS_H
#define GRADER_FORMATS_KNOWN_ANSWERS_H

#include "grader/formats/problem.h"

/* Call it after the row's tests have been read. It does nothing if the problem has its answers already. */
void known_answers_read(struct problem *problem, yyjson_val *row);

#endif
