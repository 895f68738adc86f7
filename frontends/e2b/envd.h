/* What the handlers of commands and files share. In E2B, a program named envd serves those routes. */
#ifndef E2B_ENVD_H
#define E2B_ENVD_H

#include "frontends/e2b/e2b.h"
#include "service/sandboxes/command.h"

/* The answer of a call that gives nothing back. */
static inline bool e2b_reply_done(struct request *request)
{
    return request_reply_string(request, HTTP_OK, "application/json", "{}");
}

/* process.c: these read a message's members "process" and "pty". */
bool e2b_read_command_name(yyjson_val *message, struct command_name *name, struct mayfly_error *error);
bool e2b_read_window(yyjson_val *message, struct mayfly_window *window, struct mayfly_error *error);

#endif
