/*
 * A request's rows are cut from its text, so that their fields stay as written. The first round reads each
 * row, and grades it at once if it has one answer. The second has a job for every other answer.
 */
#include "grader/batch.h"

#include "common/report.h"
#include "grader/check.h"
#include "grader/formats/spans.h"
#include "grader/report/findings.h"
#include "grader/report/result_row.h"
#include "grader/report/summary.h"

#include <stdatomic.h>
#include <stdlib.h>

/* A problem and its answers. The first answer to be graded reads the problem, and the last one frees it. */
struct group {
    yyjson_val *row, *answers;
    pthread_mutex_t lock;
    bool is_read, is_readable;
    struct problem problem;
    struct mayfly_error error;
    atomic_size_t answers_left;
};

/* A row of "samples", a group, or a row of "problems". */
struct item {
    struct row row;
    struct sample *sample; /* the row, if it has several answers */
    struct group *group;
    struct check *check;
    size_t job_count;     /* in the second round */
    struct buffer result; /* of the first round */
};

struct job {
    struct item *item;
    size_t entry;
    struct buffer result;
};

struct grade_batch {
    struct grader grader;
    struct item *items;
    size_t item_count;
    struct job *jobs; /* of the second round; NULL until then */
    size_t job_count;
    bool has_first_round; /* it is yet to come */
    bool is_check;        /* the totals are then in `findings` */
    struct summary summary;
    struct findings findings;
};

static void make_items(struct grade_batch *batch, size_t count)
{
    batch->items = allocated(calloc(count + 1, sizeof *batch->items));
    batch->item_count = count;
}

static bool find_rows(struct mayfly_bytes text, const char *name, struct spans *rows)
{
    struct spans members;
    struct mayfly_bytes key, value;
    if (!spans_open(&members, text, '{'))
        return false;
    while (spans_next(&members, &key) && spans_next(&members, &value)) {
        if (span_is_key(key, name))
            return spans_open(rows, value, '[');
    }
    return false;
}

static bool open_rows(struct grade_batch *batch, struct mayfly_bytes text, const char *name,
                      struct mayfly_error *error)
{
    struct spans rows;
    if (!find_rows(text, name, &rows))
        return fail_invalid(error, "\"%s\" must be a list of rows", name);
    size_t count = 0;
    struct mayfly_bytes row;
    for (struct spans counting = rows; spans_next(&counting, &row);)
        count++;
    make_items(batch, count);
    for (size_t i = 0; spans_next(&rows, &row); i++)
        batch->items[i].row = (struct row){.text = row, .index = i, .line = i + 1};
    batch->has_first_round = count > 0;
    return true;
}

static bool open_group(struct item *item, yyjson_val *object, struct mayfly_error *error)
{
    yyjson_val *row = json_get(object, "problem"), *answers = json_get(object, "answers");
    if (!yyjson_is_obj(row))
        return fail_invalid(error, "\"problem\" must be an object");
    bool are_strings = yyjson_is_arr(answers);
    yyjson_arr_iter each = yyjson_arr_iter_with(answers);
    for (yyjson_val *answer; are_strings && (answer = yyjson_arr_iter_next(&each));)
        are_strings = yyjson_is_str(answer);
    if (!are_strings)
        return fail_invalid(error, "\"answers\" must be a list of strings");
    item->job_count = yyjson_arr_size(answers);
    item->group = allocated(malloc(sizeof *item->group));
    *item->group = (struct group){
        .row = row, .answers = answers, .lock = PTHREAD_MUTEX_INITIALIZER, .answers_left = item->job_count};
    return true;
}

static bool open_items(struct grade_batch *batch, yyjson_val *body, struct mayfly_bytes text,
                       struct mayfly_error *error)
{
    yyjson_val *groups = json_get(body, "groups");
    bool has_samples = json_get(body, "samples"),
         is_group = json_get(body, "problem") || json_get(body, "answers");
    if (has_samples + is_group + (groups != NULL) != 1)
        return fail_invalid(error,
                            "give one of these: \"samples\", \"problem\" with \"answers\", or \"groups\"");
    if (has_samples)
        return open_rows(batch, text, "samples", error);
    if (batch->grader.options.code_field)
        return fail_invalid(error, "\"code_field\" goes only with \"samples\"");
    if (is_group) {
        make_items(batch, 1);
        return open_group(batch->items, body, error);
    }
    if (!yyjson_is_arr(groups))
        return fail_invalid(error, "\"groups\" must be a list");
    make_items(batch, yyjson_arr_size(groups));
    yyjson_arr_iter each = yyjson_arr_iter_with(groups);
    for (size_t i = 0; i < batch->item_count; i++) {
        struct mayfly_error cause;
        if (!open_group(&batch->items[i], yyjson_arr_iter_next(&each), &cause))
            return fail_invalid(error, "item %zu of \"groups\": %s", i + 1, cause.message);
    }
    return true;
}

struct grade_batch *grade_batch_open(const struct grade_pools *pools, const struct grade_options *options,
                                     yyjson_val *body, struct mayfly_bytes text, struct mayfly_error *error)
{
    struct grade_batch *batch = allocated(calloc(1, sizeof *batch));
    batch->grader = (struct grader){.pools = *pools, .options = *options};
    summary_start(&batch->summary, NULL, options->k);
    if (open_items(batch, body, text, error))
        return batch;
    grade_batch_close(batch);
    return NULL;
}

struct grade_batch *grade_batch_open_to_check(const struct grade_pools *pools,
                                              const struct grade_options *options, struct mayfly_bytes text,
                                              struct mayfly_error *error)
{
    struct grade_batch *batch = allocated(calloc(1, sizeof *batch));
    *batch = (struct grade_batch){.grader = {.pools = *pools, .options = *options}, .is_check = true};
    findings_start(&batch->findings);
    if (!open_rows(batch, text, "problems", error)) {
        grade_batch_close(batch);
        return NULL;
    }
    struct checker checker = {.grader = &batch->grader};
    for (size_t i = 0; i < batch->item_count; i++)
        batch->items[i].check = check_read(&checker, &batch->items[i].row);
    checker_free(&checker);
    return batch;
}

size_t grade_batch_next_round(struct grade_batch *batch)
{
    if (batch->has_first_round) {
        batch->has_first_round = false;
        return batch->item_count;
    }
    if (batch->jobs)
        return 0;
    for (size_t i = 0; i < batch->item_count; i++)
        batch->job_count += batch->items[i].job_count;
    struct job *job = batch->jobs = allocated(calloc(batch->job_count + 1, sizeof *batch->jobs));
    for (size_t i = 0; i < batch->item_count; i++) {
        for (size_t entry = 0; entry < batch->items[i].job_count; entry++)
            *job++ = (struct job){.item = &batch->items[i], .entry = entry};
    }
    return batch->job_count;
}

static void free_sample(struct item *item)
{
    if (item->sample)
        sample_free(item->sample);
    free(item->sample);
    item->sample = NULL;
}

static void run_row(const struct grader *grader, struct item *item)
{
    if (item->check) {
        check_run(item->check, &item->result);
        return;
    }
    item->sample = allocated(malloc(sizeof *item->sample));
    grader_read(grader, &item->row, item->sample);
    if (item->sample->count > 1) {
        item->job_count = item->sample->count;
        return;
    }
    grader_grade(grader, item->sample, 0, &item->result);
    free_sample(item);
}

static bool read_problem(struct group *group)
{
    pthread_mutex_lock(&group->lock);
    if (!group->is_read) {
        const struct format *format = format_detect(group->row, &group->error);
        group->is_readable =
            format && format_read(format, group->row, PROBLEM_SHARED, &group->problem, &group->error);
        group->is_read = true;
    }
    pthread_mutex_unlock(&group->lock);
    return group->is_readable;
}

/* An answer has the seeds of a row of its own, at its place among all of the request's answers. */
static void run_answer(const struct grader *grader, struct job *job, size_t index)
{
    struct group *group = job->item->group;
    struct answer answer = {.text = json_get_bytes(yyjson_arr_get(group->answers, job->entry)),
                            .kind = ANSWER_WHOLE};
    struct outcome outcome = {0};
    if (read_problem(group))
        outcome = grader_judge(grader, &group->problem, answer, index, 0);
    else
        outcome_fail(&outcome,
                     group->error.kind == MAYFLY_ERROR_INVALID ? VERDICT_INVALID : VERDICT_GRADER_ERROR, 0,
                     "%s", group->error.message);
    buffer_append_byte(&job->result, '{');
    result_row_write_outcome(&job->result, &outcome, grader->options.binary_reward);
    buffer_append_byte(&job->result, '}');
    outcome_free(&outcome);
    if (atomic_fetch_sub(&group->answers_left, 1) == 1)
        problem_free(&group->problem);
}

void grade_batch_run(struct grade_batch *batch, size_t index)
{
    struct job *job = batch->jobs ? &batch->jobs[index] : NULL;
    if (!job)
        run_row(&batch->grader, &batch->items[index]);
    else if (job->item->group)
        run_answer(&batch->grader, job, index);
    else
        grader_grade(&batch->grader, job->item->sample, job->entry, &job->result);
}

/* A group's results name no task, so for pass@k the task is named by the group's place. */
static void add_result(struct grade_batch *batch, size_t place, struct buffer *result, struct buffer *reply)
{
    struct mayfly_error ignored;
    yyjson_doc *document = json_parse(buffer_bytes(result), &ignored);
    if (batch->is_check)
        findings_add(&batch->findings, yyjson_doc_get_root(document));
    else if (batch->items[place].group)
        summary_add_to_task(&batch->summary, yyjson_doc_get_root(document),
                            &(struct mayfly_bytes){&place, sizeof place});
    else
        summary_add(&batch->summary, yyjson_doc_get_root(document));
    yyjson_doc_free(document);
    json_write_item(reply);
    buffer_append(reply, result->data, result->size);
    buffer_free(result);
}

void grade_batch_reply(struct grade_batch *batch, struct buffer *reply)
{
    buffer_append_string(reply, "{\"results\":[");
    struct job *job = batch->jobs;
    for (size_t i = 0; i < batch->item_count; i++) {
        if (batch->items[i].result.size)
            add_result(batch, i, &batch->items[i].result, reply);
        for (; job->item == &batch->items[i]; job++)
            add_result(batch, i, &job->result, reply);
    }
    buffer_append_string(reply, "],\"summary\":");
    if (batch->is_check) {
        findings_write_json(reply, &batch->findings);
    } else {
        summary_finish(&batch->summary);
        summary_write_json(reply, &batch->summary);
    }
    buffer_append_byte(reply, '}');
}

void grade_batch_close(struct grade_batch *batch)
{
    for (struct item *item = batch->items; item < batch->items + batch->item_count; item++) {
        if (item->group && item->group->answers_left)
            problem_free(&item->group->problem);
        free(item->group);
        if (item->check)
            check_free(item->check);
        free_sample(item);
        buffer_free(&item->result);
    }
    for (size_t i = 0; i < batch->job_count; i++)
        buffer_free(&batch->jobs[i].result);
    free(batch->jobs);
    free(batch->items);
    free(batch);
}
