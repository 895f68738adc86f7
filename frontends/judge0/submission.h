/* A submission is one of Judge0's programs with one input. It outlives the request that made it. */
#ifndef JUDGE0_SUBMISSION_H
#define JUDGE0_SUBMISSION_H

#include "frontends/judge0/catalog.h"
#include "service/jobs/job.h"
#include "service/runtime/fiber.h"
#include "service/runtime/token.h"

#include <stdatomic.h>

#define BATCH_MAX 20
#define RUNS_MAX 20
#define UNPACKED_KIB_MAX 65536

enum verdict {
    VERDICT_QUEUED = 1,
    VERDICT_PROCESSING,
    VERDICT_ACCEPTED,
    VERDICT_WRONG,
    VERDICT_TIME_LIMIT,
    VERDICT_COMPILE_ERROR,
    VERDICT_SIGSEGV,
    VERDICT_SIGXFSZ,
    VERDICT_SIGFPE,
    VERDICT_SIGABRT,
    VERDICT_NONZERO_EXIT,
    VERDICT_OTHER,
    VERDICT_INTERNAL_ERROR,
    VERDICT_EXEC_FORMAT,
    VERDICTS_END,
};

/* The members that are text. One whose `data` is NULL is null. */
enum text {
    TEXT_SOURCE,
    TEXT_INPUT,
    TEXT_EXPECTED,
    TEXT_ARCHIVE,
    TEXT_COMPILER_OPTIONS,
    TEXT_ARGUMENTS,
    TEXT_OUTPUT, /* this and the rest belong to the outcome */
    TEXT_ERROR_OUTPUT,
    TEXT_COMPILE_OUTPUT,
    TEXT_MESSAGE,
    TEXTS,
};

enum limit {
    LIMIT_CPU_S,
    LIMIT_EXTRA_S,
    LIMIT_WALL_S,
    LIMIT_MEMORY_KIB,
    LIMIT_STACK_KIB,
    LIMIT_PROCESSES,
    LIMIT_FILE_KIB,
    LIMIT_RUNS,
    LIMITS,
};

struct submission {
    char token[UUID_SIZE]; /* first, so that a token is a key of the table */
    struct caller caller;
    struct offer offer;
    struct buffer texts[TEXTS];
    struct string_list flags, arguments; /* the words of two of the texts */
    double limits[LIMITS];
    bool is_asked[LIMITS]; /* the client gave that limit */
    bool joins_streams, has_network;
    double created_s; /* since the epoch */

    /* The outcome may be read once the verdict is past VERDICT_PROCESSING, and never changes after that. */
    _Atomic enum verdict verdict;
    bool has_run;
    int exit_code, signal;
    struct mayfly_usage usage;
    double finished_s;

    /* These are the store's. */
    struct fiber *fiber; /* until it has finished */
    struct fiber_condition finished;
    bool is_listed;
    unsigned references;
    size_t counted_bytes;
    double expiry_s;
    TAILQ_ENTRY(submission) link;
};

/* ---- read.c ---- */

struct limit_rule {
    const char *name;
    double usual, minimum, maximum;
    bool is_seconds;
};
struct limit_rule limit_rule(enum limit limit);

/* Why a submission was not taken. */
struct refusal {
    const char *field;
    struct mayfly_error error;
};

/* Returns one reference, or NULL. Any thread may call it. */
struct submission *submission_read(yyjson_val *body, bool is_base64, struct refusal *refusal);
size_t submission_size(const struct submission *submission);
void submission_drop(struct submission *submission); /* takes NULL, and may sleep */

/* ---- run.c ---- */

/* Runs it in the calling fiber, and fills in its outcome but for the verdict, which it returns. */
enum verdict submission_run(struct submission *submission);

/* ---- verdict.c ---- */

const char *verdict_description(enum verdict verdict);
void verdict_write(struct buffer *text, enum verdict verdict); /* as a status, which is an object */

/* Fills in the outcome of one run, and returns its verdict. Any thread may call it. */
enum verdict verdict_judge(struct submission *submission, const struct job *job);

/* ---- write.c ---- */

/* Reads the query's `fields`, which may be NULL, as a set. */
bool fields_read(const char *names, uint64_t *fields, struct mayfly_error *error);

/* `verdict` is one that it has had. False if a text is not UTF-8 and so needs base64. */
bool submission_write(struct buffer *text, const struct submission *submission, enum verdict verdict,
                      uint64_t fields, bool is_base64);

#endif
