/* The totals of `mayfly check`. They are read from its rows, so a resumed run counts its earlier rows too. */
#ifndef GRADER_REPORT_FINDINGS_H
#define GRADER_REPORT_FINDINGS_H

#include "common/json.h"

#define FINDINGS_SHOWN_MAX 10

enum finding {
    FINDING_OK,
    FINDING_UNWINNABLE,
    FINDING_FREE,
    FINDING_UNREADABLE,
    FINDING_COUNT
};

const char *finding_name(enum finding finding);

struct findings {
    uint64_t problems, counts[FINDING_COUNT];
    uint64_t without_reference, partly_free; /* among those that are ok */
    char shown[FINDINGS_SHOWN_MAX][200];     /* a line for each of the first that are not ok */
    double started_s;
};

void findings_start(struct findings *findings);

/* Returns false, and counts nothing, if the value is not a row that check_problem wrote. */
bool findings_add(struct findings *findings, yyjson_val *row);

void findings_write_json(struct buffer *text, const struct findings *findings);
void findings_write_table(struct buffer *text, const struct findings *findings);

#endif
