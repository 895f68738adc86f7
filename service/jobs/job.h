/* One-shot calls: waits for admission, runs the job on a thread, and accounts for it. */
#ifndef SERVICE_JOBS_JOB_H
#define SERVICE_JOBS_JOB_H

#include "languages/program.h"
#include "service/accounting/audit.h"
#include "service/runtime/settings.h"

struct job {
    struct asked_limits asked;
    struct mayfly_job spec; /* job_run fills in its limits and callbacks */
    bool is_command;        /* the job is `program`, and has no code */
    struct mayfly_program program;
    struct language language;     /* of the code, if job_set_language gave it one; else it has no name */
    struct program_source source; /* gives the compiler's flags and its time limit */
    struct mayfly_bytes code;     /* what the caller sent, for the audit log */
    const char *const *wrapper;   /* as a program's */
    bool is_offline;              /* it has no network, whatever the operator allows */
    bool is_promised;             /* it waits for admission even in a full queue, and past start_by_s */
    double start_by_s;
    double finish_by_s;

    /* If set, is called on the job's thread once the job is admitted. It may add to `spec`. */
    bool (*prepare)(void *context, struct mayfly_error *error);

    /* If set, takes the output in the caller's fiber, in whole UTF-8 characters. */
    void (*on_output)(void *context, enum mayfly_stream stream, struct mayfly_bytes bytes);
    void *context;

    /*
     * A job that is still running at finish_by_s is stopped. It has timed out if it began a whole timeout ago
     * and has had this much CPU time. Otherwise the server was overloaded.
     */
    double overdue_timeout_s;

    struct mayfly_result result;
    struct program built; /* has the compiler's own result. It is a view of `build`, which other jobs share */
    struct build *build;
};

/*
 * Gives the job a language and an image that has it. Call it after `asked` is read. Python, or NULL, leaves
 * the job to the image's runner. A job that was given a language needs job_free, after its result's last use.
 */
bool job_set_language(struct job *job, const char *name, struct mayfly_error *error);
bool job_use_language(struct job *job, const struct language *language, struct mayfly_error *error);
void job_free(struct job *job);

/* On success, free `result` with mayfly_result_free. Ends the job early if the fiber is cancelled. */
bool job_run(struct job *job, const struct caller *caller, struct mayfly_error *error);

/* The files of a request, from an object of base64 by path. A zeroed one is empty. */
struct job_files {
    struct mayfly_file *files;
    size_t count;
};

/* Leaves room for one more file. */
bool job_files_read(struct job_files *files, yyjson_val *request, struct mayfly_error *error);
void job_files_free(struct job_files *files);

/* Writes the member "files" of a reply in the same form. */
void job_files_write(struct buffer *text, const struct mayfly_result *result);

#endif
