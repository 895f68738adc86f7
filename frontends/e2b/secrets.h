/* E2B's secrets, and the header rules that use them. */
#ifndef E2B_SECRETS_H
#define E2B_SECRETS_H

#include "frontends/http/request.h"

/* secrets.c */
bool e2b_create_secret(struct request *request);
bool e2b_list_secrets(struct request *request);
bool e2b_secret_info(struct request *request);
bool e2b_update_secret(struct request *request);
bool e2b_delete_secret(struct request *request);

#endif
