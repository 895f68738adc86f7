/* The handlers of Judge0's routes. A route's variable segment is the request's `parameter`. */
#ifndef JUDGE0_HANDLERS_H
#define JUDGE0_HANDLERS_H

#include "frontends/http/request.h"

#define JUDGE0_ROOT "/judge0"
#define JUDGE0_EXTRA_ROOT "/judge0/extra"
#define HTTP_UNPROCESSABLE 422

/* Judge0 has two editions, each with its own languages, and its client expects a URL for each. */
bool judge0_is_extra(const struct request *request);

/* ---- submit.c ---- */
bool judge0_create(struct request *request);
bool judge0_create_batch(struct request *request);

/* ---- show.c ---- */
bool judge0_show(struct request *request);
bool judge0_show_batch(struct request *request);
bool judge0_delete(struct request *request);

struct submission;
bool judge0_query_is_true(const struct request *request, const char *name);
bool judge0_reply_with(struct request *request, int status, struct submission *submission, uint64_t fields);

/* ---- about.c ---- */
bool judge0_languages(struct request *request);
bool judge0_all_languages(struct request *request);
bool judge0_language(struct request *request);
bool judge0_statuses(struct request *request);
bool judge0_about(struct request *request);
bool judge0_version(struct request *request);
bool judge0_config(struct request *request);
bool judge0_workers(struct request *request);
bool judge0_authenticate(struct request *request);

#endif
