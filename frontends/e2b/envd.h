/* What the handlers of commands and files share. In E2B, a program named envd serves those routes. */
#ifndef E2B_ENVD_H
#define E2B_ENVD_H

#include "frontends/e2b/e2b.h"
#include "service/sandboxes/accounts.h"
#include "service/sandboxes/command.h"
#include "service/sandboxes/files.h"

/* The answer of a call that gives nothing back. */
static inline bool e2b_reply_done(struct request *request)
{
    return request_reply_string(request, HTTP_OK, "application/json", "{}");
}

/* process.c: these read a message's members "process" and "pty". */
bool e2b_read_command_name(yyjson_val *message, struct command_name *name, struct mayfly_error *error);
bool e2b_read_window(yyjson_val *message, struct mayfly_window *window, struct mayfly_error *error);

/* user.c: the name, which may be kept in `room`, or NULL; and files_begin for that user. */
const char *e2b_user_name(struct request *request, struct buffer *room);
bool e2b_begin_files(struct request *request, struct files *files);

/* entry.c: what the entries of one answer share. It starts zeroed, and may be used again after its end. */
struct describer {
    struct files files;
    struct accounts accounts;
};
void e2b_describer_end(struct describer *describer);

/* Appends an object. It may sleep. */
bool e2b_write_entry(struct buffer *text, struct describer *describer, struct request *request,
                     const char *path, const struct mayfly_file_entry *entry);

/* metadata.c: from the request's headers to libmayfly's items, and from those to the member "metadata". */
bool e2b_read_metadata(struct request *request, struct buffer *items);
void e2b_write_metadata(struct buffer *text, struct mayfly_bytes items);

#endif
