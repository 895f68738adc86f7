/* The head of a guest's request: checking it, and writing it afresh with the headers of a rule. */
#ifndef PROXY_HEAD_H
#define PROXY_HEAD_H

#include "common/buffer.h"
#include "common/proxy_messages.h"

#include <llhttp.h>

#define HEAD_BYTES_MAX 65536

/* Why a request is not sent on. A status of 0 means that it is. */
struct refusal {
    int status;
    const char *cause;
};

struct head {
    struct buffer strings; /* the target, then each header's name and value; a NUL ends each */

    /* From head_check. */
    const char *host, *path;
    bool is_chunked, has_body, wants_websocket, is_last;
};

/* Whether `name`, in any case and perhaps with a final dot, is the destination's. */
bool head_names(const struct proxy_destination *destination, const char *name, size_t length);

/* `parser` has just read the head. */
struct refusal head_check(struct head *head, llhttp_t *parser, const struct proxy_destination *destination);

/* `rule` is an answer, as proxy_messages.h describes it. After a refusal, what was written must be dropped.
 */
struct refusal head_write(struct buffer *text, const struct head *head, llhttp_t *parser, const char *rule);

#endif
