/* The routes that give submissions back. */
#include "frontends/judge0/handlers.h"
#include "frontends/judge0/store.h"
#include "frontends/nodes/pass.h"
#include "service/runtime/work.h"

#include <stdlib.h>

/* The submissions of one reply, as they were when it was asked for. A large reply is written on a thread. */
struct showing {
    struct submission *submissions[BATCH_MAX]; /* NULL for one that is gone */
    enum verdict verdicts[BATCH_MAX];
    const char *tokens[BATCH_MAX];
    yyjson_val *elsewhere[BATCH_MAX]; /* what another node says of one that it has */
    struct peer_calls asked;          /* those nodes */
    size_t count;
    uint64_t fields;
    bool is_base64, is_batch, is_exact;
    struct mayfly_error absence;
    struct buffer reply;
};

bool judge0_query_is_true(const struct request *request, const char *name)
{
    return strcasecmp(request_query(request, name) ?: "", "true") == 0;
}

/* Judge0 writes null here, on which its client fails with no word of the cause. */
static void write_absent(struct showing *showing, const char *token)
{
    struct buffer *reply = &showing->reply;
    buffer_append_byte(reply, '{');
    member_string(reply, "token", token);
    json_write_key(reply, "status");
    verdict_write(reply, VERDICT_INTERNAL_ERROR);
    (showing->is_base64 ? member_base64 : member_bytes)(reply, "message",
                                                        bytes_of_string(showing->absence.message));
    buffer_append_byte(reply, '}');
}

static void write_showing(void *argument)
{
    struct showing *showing = argument;
    showing->is_exact = true;
    buffer_append_string(&showing->reply, showing->is_batch ? "{\"submissions\":[" : "");
    for (size_t i = 0; i < showing->count; i++) {
        buffer_append_string(&showing->reply, i ? "," : "");
        if (showing->submissions[i])
            showing->is_exact &= submission_write(&showing->reply, showing->submissions[i],
                                                  showing->verdicts[i], showing->fields, showing->is_base64);
        else if (showing->elsewhere[i])
            json_write_value(&showing->reply, showing->elsewhere[i], JSON_SURROGATES);
        else
            write_absent(showing, showing->tokens[i]);
    }
    buffer_append_string(&showing->reply, showing->is_batch ? "]}" : "");
}

static bool show(struct request *request, int status, struct showing *showing)
{
    size_t size = 0;
    for (size_t i = 0; i < showing->count; i++) {
        if (showing->submissions[i]) {
            showing->verdicts[i] = showing->submissions[i]->verdict;
            size += submission_size(showing->submissions[i]);
        }
    }
    for (size_t i = 0; i < showing->asked.count; i++)
        size += showing->asked.calls[i].reply.size;
    showing->is_base64 |= judge0_query_is_true(request, "base64_encoded");
    if (!request_reserve_reply(request, (showing->is_base64 ? 2 : JSON_GROWTH_MAX) * size))
        return false;
    work_run_if_large(size, write_showing, showing);
    if (showing->is_exact)
        return request_reply_json(request, status, &showing->reply);

    buffer_free(&showing->reply);
    mayfly_fail(&request->error, MAYFLY_ERROR_INVALID,
                "some attributes for this submission cannot be converted to UTF-8, use base64_encoded=true "
                "query parameter");
    if (status == HTTP_OK)
        return false;
    /* The submission is new, and its client needs the token to ask again. */
    buffer_append_byte(&showing->reply, '{');
    member_string(&showing->reply, "error", request->error.message);
    member_string(&showing->reply, "token", showing->submissions[0]->token);
    buffer_append_byte(&showing->reply, '}');
    return request_reply_json(request, status, &showing->reply);
}

bool judge0_reply_with(struct request *request, int status, struct submission *submission, uint64_t fields)
{
    return show(request, status, &(struct showing){{submission}, .count = 1, .fields = fields});
}

static void free_showing(struct showing *showing)
{
    for (size_t i = 0; i < showing->count; i++)
        submission_drop(showing->submissions[i]);
    peer_calls_free(&showing->asked);
}

/* A token's digits name its node as an id's do. A token of another form gives "". */
static const char *id_of_token(const char *token, char id[TOKEN_SIZE])
{
    size_t size = 0;
    for (; *token && size < TOKEN_SIZE - 1; token++)
        if (*token != '-')
            id[size++] = *token;
    id[*token ? 0 : size] = '\0';
    return id;
}

/* Sends the whole request to each node that has one of its tokens, and takes that node's own from its reply.
 */
static bool ask_other_nodes(struct request *request, struct showing *showing)
{
    struct peer_calls *asked = &showing->asked;
    for (size_t i = 0; i < showing->count; i++) {
        struct peer *owner = NULL;
        char id[TOKEN_SIZE];
        if (!showing->submissions[i] &&
            !nodes_find_owner(request, id_of_token(showing->tokens[i], id), NULL, &owner))
            return false;
        if (!owner)
            continue;
        struct peer_call *call = asked->calls = asked->calls ?: allocated(calloc(BATCH_MAX, sizeof *call));
        while (call->peer && call->peer != owner)
            call++;
        if (!call->peer) {
            asked->count++;
            *call = (struct peer_call){owner, .target = request->incoming.target.data, .client = request};
            if (!peer_call(call, &request->error))
                return false;
        }
        showing->elsewhere[i] = yyjson_arr_get(json_get(peer_call_json(call), "submissions"), i);
        if (!showing->elsewhere[i])
            return peer_call_fail(call, &request->error);
    }
    return true;
}

static bool find_one(struct request *request, struct showing *showing)
{
    showing->count = 1;
    char id[TOKEN_SIZE];
    return fields_read(request_query(request, "fields"), &showing->fields, &request->error) &&
           !nodes_take_over(request, id_of_token(request->parameter, id), NULL) &&
           (showing->submissions[0] =
                submissions_find(request->caller.owner, request->parameter, &request->error));
}

bool judge0_show(struct request *request)
{
    SCOPED(free_showing) struct showing showing = {0};
    return find_one(request, &showing) && show(request, HTTP_OK, &showing);
}

bool judge0_delete(struct request *request)
{
    SCOPED(free_showing) struct showing showing = {.is_base64 = true}; /* so that the answer cannot fail */
    if (!find_one(request, &showing))
        return false;
    enum verdict verdict = showing.submissions[0]->verdict;
    if (verdict <= VERDICT_PROCESSING)
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID,
                           "submission cannot be deleted because its status is %d (%s)", verdict,
                           verdict_description(verdict));
    if (!show(request, HTTP_OK, &showing))
        return false;
    submissions_remove(showing.submissions[0]);
    return true;
}

bool judge0_show_batch(struct request *request)
{
    SCOPED(buffer_free) struct buffer tokens = {0};
    SCOPED(free_showing) struct showing showing = {.is_batch = true};
    if (!fields_read(request_query(request, "fields"), &showing.fields, &request->error))
        return false;
    buffer_printf(&tokens, "%s,", request_header(request, "tokens") ?: request_query(request, "tokens") ?: "");
    char *rest, *token = strtok_r(tokens.data, ", ", &rest);
    for (; token && showing.count < BATCH_MAX; token = strtok_r(NULL, ", ", &rest)) {
        showing.tokens[showing.count] = token;
        showing.submissions[showing.count++] =
            submissions_find(request->caller.owner, token, &showing.absence);
    }
    if (token || !showing.count)
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID,
                           "\"tokens\" must list 1 to %d tokens, with commas between them", BATCH_MAX);
    return ask_other_nodes(request, &showing) && show(request, HTTP_OK, &showing);
}
