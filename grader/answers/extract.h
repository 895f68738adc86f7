/* Finds the code in a chat model's answer. */
#ifndef GRADER_ANSWERS_EXTRACT_H
#define GRADER_ANSWERS_EXTRACT_H

#include "grader/answers/range.h"
#include "grader/formats/problem.h"

enum extracted {
    EXTRACTED_NOTHING, /* the reasoning never ends */
    EXTRACTED_TEXT,    /* no fence may hold Python */
    EXTRACTED_FENCE,
    EXTRACTED_FENCE_IN_DOUBT /* a later one has only its first lines, as a quotation or as a new version */
};

/* Appends the code of the fence that best answers the problem, if there is one. */
enum extracted extract_fence(struct buffer *code, struct range answer, const struct problem *problem);

/* Returns the text between <code> and </code> and before END SOLUTION. Any of the three may be missing. */
struct range extract_tagged(struct range answer);

#endif
