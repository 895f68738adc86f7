/* Which handler answers which request. */
#ifndef SERVE_ROUTES_H
#define SERVE_ROUTES_H

#include "serve/http/server.h"

extern const struct server_handlers routes_handlers;

#endif
