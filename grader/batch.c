/* A request's rows are cut from its text without being parsed, so that their fields stay as written. */
#include "grader/batch.h"

#include "common/report.h"
#include "grader/formats/spans.h"
#include "grader/grader.h"
#include "grader/report/summary.h"

#include <stdlib.h>
#include <string.h>

struct item {
    struct mayfly_bytes row;
    struct buffer results; /* its result rows, each with a newline */
};

struct grade_batch {
    struct grader grader;
    struct item *items;
    size_t count;
    struct summary summary;
    struct buffer reply;
};

static bool find_samples(struct mayfly_bytes body, struct spans *rows)
{
    struct spans members;
    struct mayfly_bytes key, value;
    if (!spans_open(&members, body, '{'))
        return false;
    while (spans_next(&members, &key) && spans_next(&members, &value)) {
        if (span_is_key(key, "samples"))
            return spans_open(rows, value, '[');
    }
    return false;
}

struct grade_batch *grade_batch_open(const struct grade_pools *pools, const struct grade_options *options,
                                     struct mayfly_bytes body, struct mayfly_error *error)
{
    struct spans rows;
    if (!find_samples(body, &rows)) {
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"samples\" must be a list of rows");
        return NULL;
    }
    struct grade_batch *batch = allocated(calloc(1, sizeof *batch));
    batch->grader = (struct grader){.pools = *pools, .options = *options};
    struct mayfly_bytes row;
    for (struct spans counting = rows; spans_next(&counting, &row);)
        batch->count++;
    batch->items = allocated(calloc(batch->count + 1, sizeof *batch->items));
    for (size_t i = 0; i < batch->count; i++)
        spans_next(&rows, &batch->items[i].row);
    summary_start(&batch->summary, NULL, options->k);
    return batch;
}

size_t grade_batch_size(const struct grade_batch *batch)
{
    return batch->count;
}

void grade_batch_run(struct grade_batch *batch, size_t index)
{
    struct item *item = &batch->items[index];
    struct sample sample;
    grader_read(&batch->grader, &(struct row){.text = item->row, .index = index, .line = index + 1}, &sample);
    for (size_t entry = 0; entry < sample.count; entry++) {
        grader_grade(&batch->grader, &sample, entry, &item->results);
        buffer_append_byte(&item->results, '\n');
    }
    sample_free(&sample);
}

static void add_results(struct grade_batch *batch, const struct buffer *results)
{
    for (size_t start = 0; start < results->size;) {
        struct mayfly_bytes result = {results->data + start, strcspn(results->data + start, "\n")};
        struct mayfly_error ignored;
        yyjson_doc *document = json_parse(result, &ignored);
        summary_add(&batch->summary, yyjson_doc_get_root(document));
        yyjson_doc_free(document);
        json_write_item(&batch->reply);
        buffer_append(&batch->reply, result.data, result.size);
        start += result.size + 1;
    }
}

struct mayfly_bytes grade_batch_reply(struct grade_batch *batch)
{
    if (batch->reply.size)
        return buffer_bytes(&batch->reply);
    buffer_append_string(&batch->reply, "{\"results\":[");
    for (size_t i = 0; i < batch->count; i++) {
        add_results(batch, &batch->items[i].results);
        buffer_free(&batch->items[i].results);
    }
    summary_finish(&batch->summary);
    buffer_append_string(&batch->reply, "],\"summary\":");
    summary_write_json(&batch->reply, &batch->summary);
    buffer_append_byte(&batch->reply, '}');
    return buffer_bytes(&batch->reply);
}

void grade_batch_close(struct grade_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        buffer_free(&batch->items[i].results);
    buffer_free(&batch->reply);
    free(batch->items);
    free(batch);
}
