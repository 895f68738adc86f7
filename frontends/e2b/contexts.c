/* The contexts of E2B's code interpreter. */
#include "common/fields.h"
#include "frontends/e2b/e2b.h"
#include "service/sandboxes/call.h"
#include "service/sandboxes/cell.h"

static void write_context(struct buffer *text, const struct context *context)
{
    buffer_append_byte(text, '{');
    member_string(text, "id", context->id);
    member_string(text, "language", context->language);
    member_string(text, "cwd", context->directory);
    buffer_append_byte(text, '}');
}

bool e2b_create_context(struct request *request)
{
    struct mayfly_error *error = &request->error;
    const char *directory = NULL, *language = DEFAULT_LANGUAGE;
    char id[TOKEN_SIZE];
    yyjson_val *body = request_json(request);
    if (!body || !field_string(body, "language", &language, error) ||
        !(language = context_language(language, error)) || !field_string(body, "cwd", &directory, error) ||
        !context_create(request->sandbox, language, directory, &request->caller, id, error))
        return false;
    const struct context *context = context_find(request->sandbox, id);
    if (!context)
        return mayfly_fail(error, SERVE_ERROR_NOT_RUNNING,
                           "the sandbox stopped while its context was starting");
    struct buffer reply = {0};
    write_context(&reply, context);
    return request_reply_json(request, HTTP_OK, &reply);
}

bool e2b_list_contexts(struct request *request)
{
    SCOPED(call_end) struct call call = {0};
    if (!call_begin(&call, request->sandbox, &request->error) || !call_vm(&call, &request->error))
        return false;
    contexts_add_defaults(request->sandbox);
    struct buffer reply = {0};
    buffer_append_byte(&reply, '[');
    const struct context *context;
    TAILQ_FOREACH (context, &request->sandbox->contexts, link) {
        json_write_item(&reply);
        write_context(&reply, context);
    }
    buffer_append_byte(&reply, ']');
    return request_reply_json(request, HTTP_OK, &reply);
}

bool e2b_restart_context(struct request *request)
{
    return context_reset(request->sandbox, request->parameter, false, &request->error) &&
           request_reply_string(request, HTTP_OK, "application/json", "null");
}

bool e2b_remove_context(struct request *request)
{
    return context_reset(request->sandbox, request->parameter, true, &request->error) &&
           request_reply_string(request, HTTP_OK, "application/json", "null");
}
