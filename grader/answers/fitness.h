/* How well a fence that is not Python fits its problem. It only chooses among an answer's own fences. */
#ifndef GRADER_ANSWERS_FITNESS_H
#define GRADER_ANSWERS_FITNESS_H

#include "grader/answers/scaffold.h"

enum fitness {
    FITNESS_ASIDE, /* a signature with nothing in its body, or a command that runs the answer */
    FITNESS_UNKNOWN,
    FITNESS_PART,  /* it reads input and prints nothing, or gives the wanted name to a plain value */
    FITNESS_WHOLE, /* it defines the function, or reads and prints */
    FITNESS_MAIN   /* it has the `main` that the language needs; reading and printing add to this */
};

unsigned fitness_of_function(const struct scaffold *scaffold, const struct language *language,
                             struct range code);
unsigned fitness_of_program(const struct scaffold *scaffold, const struct language *language,
                            struct range code);

/* Whether code only repeats a part of earlier code, as an explanation does. */
bool fitness_is_quotation(const struct scaffold *scaffold, struct range code, struct range earlier);

#endif
