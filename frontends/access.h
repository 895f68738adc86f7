/* Who may make a request. Each check looks only at its head, and fills in its error on failure. */
#ifndef ACCESS_H
#define ACCESS_H

#include "frontends/http/request.h"

/* Keeps web pages out: refuses an Origin other than this server's. */
bool access_check_origin(struct request *request);

/* For a server without a key: refuses a Host that is not loopback, as a rebound DNS name would be. */
bool access_check_host(struct request *request);

/* True if the server has no key. */
bool access_check_key(struct request *request);

/* Finds the sandbox by its header and token, or by a signed URL, and holds it in the request. */
bool access_check_sandbox(struct request *request);

#endif
