/* Which of a sandbox's users a request acts as. */
#include "frontends/e2b/envd.h"

#include <string.h>

const char *e2b_user_name(struct request *request, struct buffer *room)
{
    static const char basic[] = "Basic ";
    const char *name = request_query(request, "username");
    if (name || !request_header_starts(request, "Authorization", basic) ||
        !base64_decode(room, bytes_of_string(request_header(request, "Authorization") + strlen(basic))))
        return name;
    buffer_truncate(room, strcspn(buffer_data(room), ":"));
    return room->data;
}

/* In E2B, root does all the work on files. A client that may name any user gains nothing by that. */
bool e2b_begin_files(struct request *request, struct files *files)
{
    SCOPED(buffer_free) struct buffer room = {0};
    files->anywhere = e2b_is_from_its_client(request);
    return files_begin_as(files, request->sandbox, e2b_user_name(request, &room), &request->error);
}
