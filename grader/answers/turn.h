/* A text that was decoded with its special tokens may hold more than the model's own turn. */
#ifndef GRADER_ANSWERS_TURN_H
#define GRADER_ANSWERS_TURN_H

#include "grader/answers/range.h"

/* Returns the text up to its end-of-text token or, if it starts with its prompt, the assistant's last turn.
 */
struct range turn_of_model(struct range text);

#endif
