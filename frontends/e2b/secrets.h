/* E2B's secrets, and the header rules that use them. */
#ifndef E2B_SECRETS_H
#define E2B_SECRETS_H

#include "frontends/http/request.h"

/* header_rules.c: the member "rules" of `network`. What is written holds no value. */
bool e2b_read_header_rules(yyjson_val *network, struct buffer *header_rules, struct mayfly_error *error);
void e2b_write_header_rules(struct buffer *text, const char *header_rules);

/* secrets.c */
bool e2b_create_secret(struct request *request);
bool e2b_list_secrets(struct request *request);
bool e2b_secret_info(struct request *request);
bool e2b_update_secret(struct request *request);
bool e2b_delete_secret(struct request *request);

#endif
