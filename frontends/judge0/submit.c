/* The routes that take submissions, one at a time or in a batch. */
#include "frontends/judge0/handlers.h"
#include "frontends/judge0/store.h"
#include "service/runtime/work.h"

#define HTTP_CREATED 201

/* The submissions of one request. Each that is NULL has a refusal. */
struct order {
    yyjson_val *bodies[BATCH_MAX];
    size_t count, taken;
    bool is_base64;
    struct submission *submissions[BATCH_MAX];
    struct refusal refusals[BATCH_MAX];
};

static void read_order(void *argument)
{
    struct order *order = argument;
    for (size_t i = 0; i < order->count; i++) {
        order->submissions[i] = submission_read(order->bodies[i], order->is_base64, &order->refusals[i]);
        order->taken += order->submissions[i] != NULL;
    }
}

static void free_order(struct order *order)
{
    for (size_t i = 0; i < order->count; i++)
        submission_drop(order->submissions[i]);
}

static bool start_order(struct request *request, struct order *order)
{
    order->is_base64 = judge0_query_is_true(request, "base64_encoded");
    work_run_if_large(request_body(request).size, read_order, order);
    for (size_t i = 0; i < order->count; i++)
        if (order->submissions[i])
            order->submissions[i]->caller = request->caller;
    return !order->taken || submissions_start(order->submissions, order->count, &request->error);
}

static bool reply_with_tokens(struct request *request, const struct order *order, bool is_batch)
{
    struct buffer reply = {0};
    buffer_append_string(&reply, is_batch ? "[" : "");
    for (size_t i = 0; i < order->count; i++) {
        buffer_append_string(&reply, i ? ",{" : "{");
        if (order->submissions[i]) {
            member_string(&reply, "token", order->submissions[i]->token);
        } else {
            member_json(&reply, order->refusals[i].field, "[");
            json_write_c_string(&reply, order->refusals[i].error.message);
            buffer_append_byte(&reply, ']');
        }
        buffer_append_byte(&reply, '}');
    }
    buffer_append_string(&reply, is_batch ? "]" : "");
    if (order->taken)
        return request_reply_json(request, HTTP_CREATED, &reply);

    SCOPED(buffer_free) struct buffer counted = {0};
    mayfly_fail(&request->error, MAYFLY_ERROR_INVALID, "%s: %s", order->refusals->field,
                order->refusals->error.message);
    request_write_error(request, &counted);
    return request_reply_json(request, HTTP_UNPROCESSABLE, &reply);
}

bool judge0_create(struct request *request)
{
    uint64_t fields;
    SCOPED(free_order) struct order order = {.bodies = {request_large_json(request)}, .count = 1};
    if (!order.bodies[0] || !fields_read(request_query(request, "fields"), &fields, &request->error) ||
        !start_order(request, &order))
        return false;
    if (!order.taken || !judge0_query_is_true(request, "wait"))
        return reply_with_tokens(request, &order, false);
    if (!submissions_await(order.submissions[0]))
        return error_cancelled(&request->error);
    return judge0_reply_with(request, HTTP_CREATED, order.submissions[0], fields);
}

bool judge0_create_batch(struct request *request)
{
    yyjson_val *body = request_large_json(request), *list = json_get(body, "submissions");
    if (!body)
        return false;
    if (judge0_query_is_true(request, "wait"))
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID,
                           "wait=true is not allowed in a batch: poll for its results");
    if (!yyjson_arr_size(list) || yyjson_arr_size(list) > BATCH_MAX)
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID,
                           "\"submissions\" must be an array of 1 to %d submissions", BATCH_MAX);
    SCOPED(free_order) struct order order = {.count = yyjson_arr_size(list)};
    for (size_t i = 0; i < order.count; i++)
        order.bodies[i] = yyjson_arr_get(list, i);
    return start_order(request, &order) && reply_with_tokens(request, &order, true);
}
