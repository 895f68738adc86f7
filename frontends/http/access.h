/* Who may make a request. Each check looks only at its head, and fills in its error on failure. */
#ifndef HTTP_ACCESS_H
#define HTTP_ACCESS_H

#include "frontends/http/request.h"

/* Keeps web pages out: refuses an Origin other than this server's. */
bool access_check_origin(struct request *request);

/* For a server without a key: refuses a Host that is not loopback, as a rebound DNS name would be. */
bool access_check_host(struct request *request);

/* Sets the caller's owner. On a server without a key, every caller is owner_default. */
bool access_check_key(struct request *request);

#endif
