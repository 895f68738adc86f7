/*
 * One page of a list over all nodes. Each node gives its own first rows, as a JSON array whose items are
 * [TIME, ID, OBJECT]. Rows are in the order of their times of creation, and then of their ids.
 */
#ifndef E2B_LIST_MERGE_H
#define E2B_LIST_MERGE_H

#include "frontends/http/request.h"

struct list_position {
    double created_s;
    const char *id; /* "" stands for every id */
};

int list_compare(const struct list_position *first, const struct list_position *second);

/* `own_rows` must hold more than `limit` rows if this node has so many. */
bool list_reply_merged(struct request *request, const struct buffer *own_rows, double limit, bool ascending);

#endif
