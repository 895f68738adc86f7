#include "frontends/e2b/list_merge.h"

#include "frontends/nodes/pass.h"
#include "service/runtime/work.h"

#include <stdio.h>
#include <stdlib.h>

struct row {
    struct list_position position;
    yyjson_val *object;
};

struct merging {
    struct buffer rows; /* of struct row */
    double limit;
    bool ascending;
    struct buffer reply;
    char next_token[80];
};

int list_compare(const struct list_position *first, const struct list_position *second)
{
    if (first->created_s != second->created_s)
        return first->created_s < second->created_s ? -1 : 1;
    return first->id[0] && second->id[0] ? strcmp(first->id, second->id) : 0;
}

static int compare_rows(const void *first, const void *second)
{
    return list_compare(first, second);
}

/* Adds all of them, or none if one is malformed. */
static bool add_rows(struct buffer *rows, yyjson_val *list)
{
    size_t had_bytes = rows->size, index, count;
    yyjson_val *item;
    yyjson_arr_foreach (list, index, count, item) {
        struct row row = {{.id = json_get_c_string(yyjson_arr_get(item, 1))}, yyjson_arr_get(item, 2)};
        if (!json_get_double(yyjson_arr_get(item, 0), &row.position.created_s) ||
            !token_is_well_formed(row.position.id) || !yyjson_is_obj(row.object)) {
            buffer_truncate(rows, had_bytes);
            return false;
        }
        buffer_append(rows, &row, sizeof row);
    }
    return yyjson_is_arr(list);
}

static void merge(void *argument)
{
    struct merging *merging = argument;
    struct row *rows = (struct row *)merging->rows.data;
    size_t count = merging->rows.size / sizeof *rows, written = 0;
    if (count)
        qsort(rows, count, sizeof *rows, compare_rows);
    buffer_append_byte(&merging->reply, '[');
    const char *last_id = "";
    for (size_t i = 0; i < count; i++) {
        const struct row *row = &rows[merging->ascending ? i : count - 1 - i];
        if (strcmp(row->position.id, last_id) == 0)
            continue;
        last_id = row->position.id;
        if ((double)++written > merging->limit) {
            snprintf(merging->next_token, sizeof merging->next_token, "%.17g_%s", row->position.created_s,
                     last_id);
            break;
        }
        json_write_item(&merging->reply);
        json_write_value(&merging->reply, row->object, JSON_ASCII | JSON_SURROGATES);
    }
    buffer_append_byte(&merging->reply, ']');
}

bool list_reply_merged(struct request *request, const struct buffer *own_rows, double limit, bool ascending)
{
    SCOPED(peer_calls_free) struct peer_calls all;
    peers_call_all(&all, &(struct peer_call){.target = request->incoming.target.data, .client = request}, 0);
    yyjson_val *own = request_parse_value(request, buffer_bytes(own_rows));
    if (!own)
        return false;
    struct merging merging = {.limit = limit, .ascending = ascending};
    add_rows(&merging.rows, own);
    size_t size = own_rows->size;
    for (struct peer_call *call = all.calls; call < all.calls + all.count; call++) {
        size += call->reply.size;
        if (call->status != HTTP_OK || !add_rows(&merging.rows, peer_call_json(call)))
            nodes_note_missing(request, call->peer);
    }
    work_run_if_large(size, merge, &merging);
    buffer_free(&merging.rows);
    if (merging.next_token[0])
        request_add_header(request, "X-Next-Token", merging.next_token);
    return request_reply_json(request, HTTP_OK, &merging.reply);
}
