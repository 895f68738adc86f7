/*
 * Header rules say which headers the host sets in a sandbox's HTTPS requests. They are kept as the JSON
 * object {DOMAIN: {HEADER: VALUE}}. A domain is NAME or *.NAME, perhaps with :PORT. A value may hold
 * references to secrets, and is itself treated as one.
 */
#ifndef SERVICE_SECRETS_HEADER_RULES_H
#define SERVICE_SECRETS_HEADER_RULES_H

#include "common/json.h"
#include "service/runtime/owner.h"

#define HEADER_RULES_NONE "{}"
#define HEADER_RULES_DOMAINS_MAX 128
#define HEADER_RULES_HEADERS_MAX 32            /* of one domain */
#define HEADER_RULES_HIDDEN "${mayfly.hidden}" /* is shown in place of a value, and is refused as one */

/* Appends the domain in lower case, and without a final dot. */
bool header_rules_read_domain(struct buffer *domain, const char *text, struct mayfly_error *error);

/* No error repeats the value. */
bool header_rules_check_header(const char *name, const char *value, struct mayfly_error *error);

/* Whether any value of the rules refers to a secret. */
bool header_rules_name_a_secret(const char *header_rules);

/* Such a value is set only in a request that already has it, word for word. */
bool header_rules_is_conditional(const char *value);

/* The headers of the one domain that fits best, or NULL. Any thread may call it. */
yyjson_val *header_rules_find(yyjson_val *rules, const char *name, uint16_t port);

/* Writes those headers for the proxy, with the present values of the owner's secrets. */
void header_rules_answer(struct buffer *answer, yyjson_val *headers, const struct owner *owner);

#endif
