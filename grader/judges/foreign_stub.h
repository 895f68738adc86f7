/* A stub for a language other than Python. */
#ifndef GRADER_JUDGES_FOREIGN_STUB_H
#define GRADER_JUDGES_FOREIGN_STUB_H

#include "grader/formats/problem.h"
#include "languages/language.h"

/*
 * Appends an answer that does nothing. No one body suits every type, so the language's row lists several, and
 * `choice` picks one. Returns false if there is no such stub. Without a prompt, the signatures come from
 * `reference`.
 */
bool foreign_stub_write(struct buffer *stub, const struct problem *problem, const struct language *language,
                        struct mayfly_bytes reference, size_t choice);

#endif
