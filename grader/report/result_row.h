/* A row of the results: the sample's own fields as they were written, then the outcome. */
#ifndef GRADER_REPORT_RESULT_ROW_H
#define GRADER_REPORT_RESULT_ROW_H

#include "grader/answers/sample.h"
#include "grader/judges/outcome.h"

void result_row_write(struct buffer *text, const struct sample *sample, size_t entry,
                      const struct outcome *outcome, bool binary_reward);

/* Appends only a result's own fields, to an object that the caller has opened. */
void result_row_write_outcome(struct buffer *text, const struct outcome *outcome, bool binary_reward);

/* Return the "code_index" that a row has, and the one that an entry's result will have. -1 means none. */
int64_t result_row_code_index_in(yyjson_val *row);
int64_t result_row_code_index(const struct sample *sample, size_t entry);

#endif
