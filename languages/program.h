/*
 * A program is source code made ready to run. It is compiled once, in a VM with limits of its own, and can
 * then be run any number of times, each in a clean VM. Only the compiler's files pass from one to the other.
 */
#ifndef LANGUAGES_PROGRAM_H
#define LANGUAGES_PROGRAM_H

#include "common/file_list.h"
#include "languages/language.h"

#define PROGRAM_COMPILE_TIMEOUT_S 60
#define PROGRAM_COMPILE_MEMORY_MIB 2048

struct program_source {
    struct mayfly_bytes code;
    const char *filename; /* is used if it has one of the language's extensions; else the row's own is */

    const struct mayfly_file *files; /* that the compiler may read */
    size_t file_count;
    const char *const *more_sources; /* those of `files` to compile with the code; NULL-terminated */
    const char *const *flags;        /* for the compiler, after the row's own; NULL-terminated */
    const char *const *environment;  /* for the compiler, as NAME=VALUE; NULL-terminated */
    bool checks;                     /* a language that needs no compiler has its syntax checked */

    struct mayfly_limits limits; /* of the compiler; a zero time or size is a compiler's default */
    bool (*on_tick)(void *context, struct mayfly_vm *vm, double cpu_ms);
    void *context;
};

struct program {
    struct language language;
    char *filename;
    struct file_list files; /* what the compiler made, or else the source */
    struct buffer code;
    const char *const *wrapper;   /* words to put before the command that runs it; NULL, or NULL-terminated */
    struct mayfly_series *series; /* see program_open_series */

    bool was_compiled; /* or checked, and `compilation` says how that went */
    struct mayfly_result compilation;
};

/*
 * `pool` is of the language's image. Like mayfly_run, this is false only if no VM could be had. Code that
 * does not compile gives a program that is not ready. Free the program whatever the outcome.
 */
bool program_build(struct program *program, const struct language *language, struct mayfly_pool *pool,
                   const struct program_source *source, struct mayfly_error *error);

static inline bool program_is_ready(const struct program *program)
{
    return !program->was_compiled || program->compilation.status == MAYFLY_OK;
}

/*
 * Does what mayfly_exec does, and ignores the job's `code` and `filename`. If the language's runtime says
 * that it has no memory left, the status is MAYFLY_MEMORY_LIMIT. Threads may run one program at once.
 */
bool program_run(const struct program *program, struct mayfly_pool *pool, const struct mayfly_job *job,
                 struct mayfly_result *result, struct mayfly_error *error);

/*
 * Says that one thread will run the program `count` times, with the files of `job` and no arguments or
 * variables, so that the runs may share a starting point. They do not if the code or those files show that
 * the program may draw random numbers or count cycles, or if the language's row does not say how to tell.
 */
void program_open_series(struct program *program, struct mayfly_pool *pool, const struct mayfly_job *job,
                         size_t count);

struct mayfly_bytes program_message(const struct program *program); /* what the compiler said */
const char *program_why_not_ready(const struct program *program);

/*
 * Builds the job's `code` and `filename`, beside its `files`, and runs the program once. `source` gives only
 * the compiler's limits and flags. If the code does not compile, the result is the compiler's: its message is
 * the job's stderr, and its exception is named PROGRAM_COMPILE_ERROR. Free the program whatever the outcome.
 */
bool program_build_and_run(struct program *program, const struct language *language, struct mayfly_pool *pool,
                           struct program_source source, const struct mayfly_job *job,
                           struct mayfly_result *result, struct mayfly_error *error);
#define PROGRAM_COMPILE_ERROR "CompileError"

/* The steps of program_build_and_run that come before and after program_build. */
struct program_source program_source_of_job(struct program_source source, const struct mayfly_job *job);
bool program_run_if_ready(struct program *program, struct mayfly_pool *pool, const struct mayfly_job *job,
                          struct mayfly_result *result, struct mayfly_error *error);

void program_free(struct program *program);

#endif
