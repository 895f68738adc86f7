/* POST /v1/grade and /v1/check: a batch of answers or of problems, on as many threads as there are cores. */
#include "common/fields.h"
#include "common/job_limits.h"
#include "common/report.h"
#include "common/thread.h"
#include "frontends/api/api.h"
#include "grader/batch.h"
#include "service/accounting/admission.h"
#include "service/accounting/shares.h"
#include "service/jobs/pools.h"
#include "service/runtime/fiber.h"
#include "service/runtime/settings.h"
#include "service/runtime/work.h"

#include <float.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct grading {
    bool is_check, is_sound;
    struct caller *caller;
    struct asked_limits asked;
    struct grade_options options;
    yyjson_val *body;
    struct mayfly_bytes text;
    struct mayfly_error *error;
    struct grade_batch *batch;
    bool graded;
    struct buffer reply;
    size_t job_count;
    atomic_size_t next_job;
    atomic_bool abandoned;
};

static bool read_k(yyjson_val *list, unsigned k[GRADE_K_MAX], struct mayfly_error *error)
{
    bool valid = !list || (yyjson_is_arr(list) && yyjson_arr_size(list) < GRADE_K_MAX);
    for (size_t i = 0; valid && i < yyjson_arr_size(list); i++) {
        uint64_t value = 0;
        valid = json_get_uint64(yyjson_arr_get(list, i), &value) && value && value <= UINT32_MAX;
        k[i] = value;
    }
    return valid ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID,
                       "\"k\" must be an array of at most %d whole numbers above 0", GRADE_K_MAX - 1);
}

static bool read_options(yyjson_val *body, struct grade_options *options, struct mayfly_error *error)
{
    const char *reward = "fraction";
    if (!field_bool(body, "strict", &options->strict, error) ||
        !field_bool(body, "extract", &options->extract, error) ||
        !field_bool(body, "fail_fast", &options->fail_fast, error) ||
        !field_bool(body, "keep_test_changes", &options->keep_test_changes, error) ||
        !field_bool(body, "loose", &options->loose, error) ||
        !field_number(body, "sample_timeout", 0, LIMIT_SECONDS_MAX, &options->sample_timeout_s, error) ||
        !field_number(body, "tolerance", 0, DBL_MAX, &options->tolerance, error) ||
        !field_string(body, "language", &options->language, error) ||
        !field_string(body, "code_field", &options->code_field, error) ||
        !field_count(body, "first_index", 0, INT64_MAX, &options->first_index, error) ||
        !field_string(body, "reward", &reward, error) || !read_k(json_get(body, "k"), options->k, error))
        return false;
    options->max_timeout_s = settings.max_timeout_s;
    options->max_memory_mib = settings.max_memory_mib;
    options->max_disk_mib = settings.max_disk_mib;
    options->binary_reward = strcmp(reward, "binary") == 0;
    return options->binary_reward || strcmp(reward, "fraction") == 0 ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"reward\" must be \"fraction\" or \"binary\"");
}

static struct mayfly_pool *get_pool(const void *owner, const char *image, struct mayfly_error *error)
{
    return settings_check_image(image, error) ? pools_get_for(owner, image, error) : NULL;
}

static void open_on_thread(void *argument)
{
    struct grading *grading = argument;
    struct mayfly_pool *pool = pools_get_for(grading->caller->owner, grading->asked.image, grading->error);
    if (!pool)
        return;
    bool is_default = !json_get(grading->body, "image");
    struct grade_pools pools = {.usual = pool,
                                .named = is_default && !settings.image_is_named ? NULL : grading->asked.image,
                                .is_default = is_default,
                                .get = get_pool,
                                .context = grading->caller->owner};
    grading->batch =
        grading->is_check
            ? grade_batch_open_to_check(&pools, &grading->options, grading->text, grading->error)
            : grade_batch_open(&pools, &grading->options, grading->body, grading->text, grading->error);
}

static void grade_on_thread(void *argument)
{
    struct grading *grading = argument;
    for (size_t job; !grading->abandoned && (job = grading->next_job++) < grading->job_count;) {
        shares_enter_lane(grading->caller->owner, &grading->abandoned);
        if (!grading->abandoned)
            grade_batch_run(grading->batch, job);
        shares_leave_lane(grading->caller->owner);
    }
}

static size_t count_lanes(size_t jobs)
{
    size_t count = thread_count_cores();
    if (count > settings.max_running)
        count = settings.max_running;
    if (count > jobs)
        count = jobs;
    return count ? count : 1;
}

static bool run_round(struct grading *grading)
{
    grading->next_job = 0;
    size_t wanted = count_lanes(grading->job_count), started = 0;
    struct work *lanes = allocated(calloc(wanted, sizeof *lanes));
    while (started < wanted && work_start(&lanes[started], grade_on_thread, grading))
        started++;
    for (size_t i = 0; i < started; i++) {
        for (; !work_done(&lanes[i]); fiber_sleep(FIBER_NEVER))
            grading->abandoned = fiber_cancelled();
    }
    free(lanes);
    if (!started)
        return mayfly_fail(grading->error, MAYFLY_ERROR_EXHAUSTED, "the server cannot start another thread");
    return !grading->abandoned || error_cancelled(grading->error);
}

static void plan_round(void *argument)
{
    struct grading *grading = argument;
    grading->job_count = grade_batch_next_round(grading->batch);
}

static void close_on_thread(void *argument)
{
    struct grading *grading = argument;
    if (grading->graded)
        grade_batch_reply(grading->batch, &grading->reply);
    grade_batch_close(grading->batch);
}

static bool run_rounds(struct grading *grading)
{
    do
        work_run_if_large(grading->text.size, plan_round, grading);
    while (grading->job_count && run_round(grading));
    return !grading->job_count;
}

static bool grade(struct grading *grading, struct request *request)
{
    struct mayfly_limits usual = grading->options.limits;
    settings_complete_limits(&usual);
    uint32_t starting_point_mib = fmin(usual.memory_mib, MAYFLY_SERIES_COPY_MIB_MAX);
    if (!admission_enter(grading->caller->owner, usual.memory_mib + starting_point_mib,
                         clock_now_s() + ADMISSION_WAIT_S, grading->error))
        return false;
    SCOPED(pools_leave) struct pools_use use;
    pools_enter(&use);
    work_run(open_on_thread, grading);
    bool has_run = grading->batch && run_rounds(grading);
    admission_leave(grading->caller->owner);
    /* The results repeat their rows, so the body's size is a fair guess at the reply's. */
    grading->graded = has_run && request_reserve_reply(request, grading->text.size);
    if (grading->batch)
        work_run(close_on_thread, grading);
    return grading->graded;
}

static void read_request(void *argument)
{
    struct grading *grading = argument;
    grading->is_sound = read_options(grading->body, &grading->options, grading->error) &&
                        settings_read_limits(grading->body, &grading->asked, grading->error) &&
                        caller_read(grading->caller, grading->body, grading->error);
}

static bool answer(struct request *request, bool is_check)
{
    struct mayfly_error *error = &request->error;
    struct grading grading = {.is_check = is_check,
                              .body = request_large_json(request),
                              .text = request_body(request),
                              .caller = &request->caller,
                              .error = error};
    if (grading.body)
        work_run_if_large(grading.text.size, read_request, &grading);
    if (!grading.is_sound)
        return false;
    struct asked_limits asked = grading.asked;
    struct egress *egress = egress_open((struct egress_rules){.owner = request->caller.owner,
                                                              .allow = asked.allow,
                                                              .allow_others = !asked.allow},
                                        error);
    if (!egress)
        return false;
    grading.options.limits = asked.limits;
    grading.options.abandoned = &grading.abandoned;
    grading.options.limits.network = egress_network(egress);

    struct execution execution;
    execution_begin(
        &execution, &request->caller,
        (struct execution_subject){.kind = EXECUTION_GRADE, .image = asked.image, .code = grading.text});
    bool graded = grade(&grading, request);
    execution_end(&execution, graded ? MAYFLY_OK : execution_status_of(error), NULL, egress);
    egress_close(egress);
    return graded && request_reply_json(request, HTTP_OK, &grading.reply);
}

bool api_grade(struct request *request)
{
    return answer(request, false);
}

bool api_check(struct request *request)
{
    return answer(request, true);
}
