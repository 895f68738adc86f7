/* Which handler answers which request. */
#ifndef ROUTES_H
#define ROUTES_H

#include "frontends/http/server.h"

extern const struct server_handlers routes_handlers;

#endif
