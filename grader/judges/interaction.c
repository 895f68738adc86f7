/*
 * Whenever the solution has written something, the interactor runs until it has read all of that and waits
 * again. Nobody answers a VM while it is the other's turn, so neither is charged for the other's time. A
 * solution that waits when the interactor has nothing more to say is charged, and so times out.
 *
 * The interactor sees the end of its input only after all that the solution wrote. It ended first if it
 * needed no such end, so which side was first does not depend on the host's load.
 */
#include "grader/judges/interaction.h"

#include <math.h>

#define SAID_BYTES_KEPT 2048

/*
 * A reply costs the solution an exit from its VM and the monitor's work, far more than a pipe would on a
 * judge. Its time limits are extended by about that much, in steps. The replies that count are limited, or a
 * solution that asked for ever would never time out.
 */
#define REPLIES_PER_STEP 20
#define REPLIES_COUNTED 200000
#define STEP_ON_PVM_MS 3
#define STEP_ON_HARDWARE_MS 1

struct exchange {
    struct grading *jurys; /* a copy, whose outcome has any grader_error of the interactor's */
    const struct jury *jury;
    size_t test;
    struct mayfly_conversation *solution;
    bool solution_ended_first;
    uint64_t replies, extension_ms;
    struct ruling *ruling;
    struct buffer said; /* the start of the solution's output */
};

static void count_reply(struct exchange *exchange)
{
    static _Atomic uint32_t step_ms;
    if (++exchange->replies % REPLIES_PER_STEP || exchange->replies > REPLIES_COUNTED)
        return;
    if (!step_ms)
        step_ms = strcmp(mayfly_kvm_backend(), "kvm_pvm") == 0 ? STEP_ON_PVM_MS : STEP_ON_HARDWARE_MS;
    mayfly_conversation_extend(exchange->solution, step_ms);
    exchange->extension_ms += step_ms;
}

static bool relay(void *context, struct mayfly_conversation *interactor)
{
    struct exchange *exchange = context;
    for (;;) {
        struct mayfly_bytes words;
        enum mayfly_turn turn;
        bool replied = false;
        for (; (turn = mayfly_conversation_hear(interactor, true, &words)) == MAYFLY_TURN_SPOKE;
             replied = true)
            mayfly_conversation_say(exchange->solution, words);
        if (replied)
            count_reply(exchange);
        if (turn == MAYFLY_TURN_ENDED)
            return true;
        if (mayfly_conversation_hear(exchange->solution, false, &words) == MAYFLY_TURN_ENDED)
            return exchange->solution_ended_first = true;
        if (exchange->said.size < SAID_BYTES_KEPT)
            buffer_append(&exchange->said, words.data, words.size);
        mayfly_conversation_say(interactor, words);
    }
}

/* A solution that has been accepted must still end well. Any other is stopped. */
static bool meet_interactor(void *context, struct mayfly_conversation *solution)
{
    struct exchange *exchange = context;
    exchange->solution = solution;
    struct question question = {.test = exchange->test, .converse = relay, .context = exchange};
    return jury_interact(exchange->jury, exchange->jurys, question, exchange->ruling) &&
           exchange->ruling->kind == RULING_ACCEPTED;
}

struct attempt {
    struct grading *grading;
    const struct entrant *entrant;
    struct mayfly_job job;
    struct exchange exchange;
};

static bool run_both(void *context, struct mayfly_result *result, struct mayfly_error *error)
{
    struct attempt *attempt = context;
    const struct grading *grading = attempt->grading;
    struct exchange *exchange = &attempt->exchange;
    struct grading jurys = *grading;
    jurys.outcome = (struct outcome){0};
    ruling_free(exchange->ruling);
    buffer_truncate(&exchange->said, 0);
    exchange->solution_ended_first = false;
    exchange->replies = exchange->extension_ms = 0;
    exchange->jurys = &jurys;
    bool ran = grading->language
                   ? program_run(&attempt->entrant->program, grading->pool, &attempt->job, result, error)
                   : mayfly_run(grading->pool, &attempt->job, result, error);
    exchange->jurys = NULL;
    if (ran && jurys.outcome.verdict == VERDICT_GRADER_ERROR) {
        mayfly_result_free(result);
        ran = mayfly_fail(error, MAYFLY_ERROR_INTERNAL, "%s",
                          buffer_data(&jurys.outcome.details[DETAIL_MESSAGE]));
    }
    outcome_free(&jurys.outcome);
    return ran;
}

void interaction_run(struct grading *grading, size_t test, const struct entrant *entrant,
                     const struct jury *jury, struct ruling *ruling)
{
    struct attempt attempt = {grading,
                              entrant,
                              entrant_job(entrant, grading, test),
                              {.jury = jury, .test = test, .ruling = ruling}};
    struct mayfly_message request =
        GUEST_MESSAGE("grade.converse", grading->source, buffer_bytes(&entrant->bytecode));
    attempt.job.request = grading->language ? (struct mayfly_message){0} : request;
    attempt.job.converse = meet_interactor;
    attempt.job.context = &attempt.exchange;
    struct mayfly_result result;
    if (guest_persist(grading, run_both, &attempt, &result)) {
        guest_charge(grading, &attempt.job.limits, &result);
        grading->spent_s -= fmin(attempt.exchange.extension_ms, result.usage.cpu_ms) / 1000;
        bool ends_by_itself = attempt.exchange.solution_ended_first || ruling->kind == RULING_ACCEPTED;
        if (ends_by_itself && !entrant_ended_well(&result)) {
            guest_record_failure(&grading->outcome, &result, test + 1);
            grading->spent_s += ruling->timed_out ? ruling->cpu_ms / 1000 : 0;
            ruling_free(ruling);
        } else {
            if (ruling->timed_out && !ends_by_itself)
                outcome_fail(&grading->outcome, VERDICT_TIMEOUT, test + 1,
                             "the conversation outlasted the interactor's time limit");
            jury_record(grading, test, ruling);
        }
        if (grading->outcome.failed_test == test + 1)
            outcome_detail(&grading->outcome, DETAIL_ACTUAL, buffer_bytes(&attempt.exchange.said));
        mayfly_result_free(&result);
    } else {
        ruling_free(ruling);
    }
    buffer_free(&attempt.exchange.said);
}
