/* Compiles a program and runs it, each as a plain command of the language's image. */
#include "languages/program.h"

#include "common/fields.h"
#include "languages/rows.h"
#include "languages/warm.h"
#include "languages/words.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#define COMPILE_PROCESSES 256
#define HELPERS_WORD "{helpers}"

/* A runtime's last words are followed by a stack, which for the JVM has up to 1,024 lines. */
#define LAST_WORDS_BYTES (256 * 1024)

/* A compiler would take a name that starts with one of these for a flag, or for a file of flags. */
#define MARKS_OF_FLAGS "-@+"

static char *choose_filename(const struct language *language, const char *given)
{
    bool fits = given && !strchr(MARKS_OF_FLAGS, *given) && language_has_extension(language, given);
    return allocated(strdup(fits ? given : yyjson_get_str(language_get(language, "file")) ?: "main"));
}

static void add_files(struct buffer *list, const struct mayfly_file *files, size_t count)
{
    buffer_append(list, files, count * sizeof *files);
}

/* Runs one of the row's commands. The job's own arguments, variables and files come after the row's. */
static bool execute(struct mayfly_pool *pool, struct mayfly_series *series, yyjson_val *command,
                    struct placeholders values, struct mayfly_job job, struct mayfly_result *result,
                    struct mayfly_error *error)
{
    SCOPED(string_list_free_all) struct string_list words = {0};
    SCOPED(string_list_free_all) struct string_list variables = {0};
    values.memory_mib = mayfly_limits_complete(job.limits).memory_mib;
    words_add_command(&words, command, &values);
    if (!words.count)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the row of the language %s has an empty command",
                           values.language->name);
    words_add_copies(&words, job.arguments);
    words_add_variables(&variables, &values);
    words_add_copies(&variables, job.environment);
    job.arguments = words.items + 1;
    job.environment = variables.items;
    job.code = (struct mayfly_bytes){0};
    job.filename = NULL;
    if (values.may_start_warm && warm_compile(values.language, pool, words.items[0], &job, result))
        return true;
    struct mayfly_program named = {.name = words.items[0]};
    return series ? mayfly_series_exec(series, &named, &job, result, error)
                  : mayfly_exec(pool, &named, &job, result, error);
}

static bool compile(struct program *program, yyjson_val *command, struct mayfly_pool *pool,
                    const struct program_source *source, struct mayfly_error *error)
{
    const struct stock_row *stock = program->language.stock;
    SCOPED(buffer_free) struct buffer files = {0};
    add_files(&files, source->files, source->file_count);
    add_files(&files,
              (struct mayfly_file[]){{program->filename, buffer_bytes(&program->code), 0},
                                     {WORDS_OUT, {0}, S_IFDIR}},
              2);
    if (stock)
        add_files(&files, stock->helpers.items, stock->helpers.count);
    struct mayfly_job job = {.limits = source->limits,
                             .files = (const struct mayfly_file *)files.data,
                             .file_count = files.size / sizeof(struct mayfly_file),
                             .environment = source->environment,
                             .fetch_directory = WORDS_OUT,
                             .on_tick = source->on_tick,
                             .context = source->context};
    job.limits.timeout_s = job.limits.timeout_s ?: PROGRAM_COMPILE_TIMEOUT_S;
    job.limits.memory_mib = job.limits.memory_mib ?: PROGRAM_COMPILE_MEMORY_MIB;
    job.limits.max_processes = job.limits.max_processes ?: COMPILE_PROCESSES;
    struct placeholders values = {&program->language, program->filename, .more_sources = source->more_sources,
                                  .flags = source->flags, .may_start_warm = warm_suits(source)};
    return program->was_compiled = execute(pool, NULL, command, values, job, &program->compilation, error);
}

/* A run is given only the helpers that its command names. */
static void add_named_helpers(struct program *program)
{
    const struct stock_row *stock = program->language.stock;
    yyjson_arr_iter words = yyjson_arr_iter_with(language_get(&program->language, "run"));
    for (yyjson_val *word; stock && (word = yyjson_arr_iter_next(&words));) {
        const char *text = yyjson_get_str(word) ?: "";
        for (size_t i = 0; !strncmp(text, HELPERS_WORD, strlen(HELPERS_WORD)) && i < stock->helpers.count;
             i++) {
            if (!strcmp(text + strlen(HELPERS_WORD), stock->helpers.items[i].path + strlen(ROWS_HELPERS)))
                file_list_add(&program->files, "", stock->helpers.items[i]);
        }
    }
}

bool program_build(struct program *program, const struct language *language, struct mayfly_pool *pool,
                   const struct program_source *source, struct mayfly_error *error)
{
    *program = (struct program){*language, .filename = choose_filename(language, source->filename)};
    text_append_as_on_linux(&program->code, source->code);
    yyjson_val *compiler = language_get(language, "compile");
    yyjson_val *command = compiler ?: source->checks ? language_get(language, "check") : NULL;
    if (command && !compile(program, command, pool, source, error))
        return false;
    for (size_t i = 0; i < program->compilation.file_count; i++)
        file_list_add(&program->files, WORDS_OUT "/", program->compilation.files[i]);
    if (!compiler)
        file_list_add(&program->files, "",
                      (struct mayfly_file){program->filename, buffer_bytes(&program->code), 0755});
    add_named_helpers(program);
    return true;
}

/* Stands between a job and a caller who takes its output as it comes, and keeps the end of its stderr. */
struct listener {
    const struct mayfly_job *job;
    struct buffer last_words;
};

static bool on_output(void *context, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    struct listener *listener = context;
    if (stream == MAYFLY_STDERR)
        buffer_append(&listener->last_words, bytes.data, bytes.size);
    if (listener->last_words.size > LAST_WORDS_BYTES)
        buffer_consume(&listener->last_words, listener->last_words.size - LAST_WORDS_BYTES);
    return listener->job->on_output(listener->job->context, stream, bytes);
}

static bool on_tick(void *context, struct mayfly_vm *vm, double cpu_ms)
{
    const struct mayfly_job *job = ((struct listener *)context)->job;
    return job->on_tick(job->context, vm, cpu_ms);
}

static void heed_last_words(const struct language *language, struct mayfly_bytes last_words,
                            struct mayfly_result *result)
{
    struct mayfly_event end = {.type = MAYFLY_EVENT_STOPPED, .usage = result->usage, .detail = ""};
    if (result->status == MAYFLY_OK && language_texts_in(language_get(language, "uncaught"), last_words)) {
        end.status = MAYFLY_ERROR;
        mayfly_result_take_end(result, &end);
    }
    if ((result->status == MAYFLY_ERROR || result->status == MAYFLY_CRASHED) &&
        language_texts_in(language_get(language, "out_of_memory"), last_words)) {
        end.status = MAYFLY_MEMORY_LIMIT;
        mayfly_result_take_end(result, &end);
    }
}

bool program_run(const struct program *program, struct mayfly_pool *pool, const struct mayfly_job *job,
                 struct mayfly_result *result, struct mayfly_error *error)
{
    struct mayfly_job whole = *job;
    SCOPED(buffer_free) struct buffer files = {0};
    add_files(&files, job->files, job->file_count);
    add_files(&files, program->files.items, program->files.count);
    whole.files = (const struct mayfly_file *)files.data;
    whole.file_count = job->file_count + program->files.count;

    SCOPED(buffer_free) struct buffer times_ns = {0};
    if (job->file_times_ns) {
        int64_t now_ns = (int64_t)time(NULL) * 1000000000;
        buffer_append(&times_ns, job->file_times_ns, job->file_count * sizeof now_ns);
        for (size_t i = 0; i < program->files.count; i++)
            buffer_append(&times_ns, &now_ns, sizeof now_ns);
        whole.file_times_ns = (const int64_t *)times_ns.data;
    }

    struct listener listener = {.job = job};
    if (job->on_output) {
        whole.on_output = on_output;
        whole.on_tick = job->on_tick ? on_tick : NULL;
        whole.context = &listener;
    }
    const struct language *language = &program->language;
    bool ran = execute(pool, program->series, language_get(language, "run"),
                       (struct placeholders){language, program->filename, .wrapper = program->wrapper}, whole,
                       result, error);
    if (ran)
        heed_last_words(language, job->on_output ? buffer_bytes(&listener.last_words) : result->error_output,
                        result);
    buffer_free(&listener.last_words);
    return ran;
}

void program_open_series(struct program *program, struct mayfly_pool *pool, const struct mayfly_job *job,
                         size_t count)
{
    yyjson_val *chance = language_get(&program->language, "chance");
    bool is_steady = yyjson_is_arr(chance) && !language_texts_in(chance, buffer_bytes(&program->code));
    for (size_t i = 0; is_steady && i < job->file_count; i++)
        is_steady = !language_texts_in(chance, job->files[i].content);
    if (is_steady)
        program->series = mayfly_series_open(pool, count, &(struct mayfly_error){0});
}

struct mayfly_bytes program_message(const struct program *program)
{
    const struct mayfly_result *compilation = &program->compilation;
    return compilation->error_output.size ? compilation->error_output : compilation->output; /* as tsc's is */
}

const char *program_why_not_ready(const struct program *program)
{
    static const char *const causes[MAYFLY_INTERNAL_ERROR + 1] = {
        [MAYFLY_TIMEOUT] = "the compiler ran out of time",
        [MAYFLY_MEMORY_LIMIT] = "the compiler ran out of memory",
        [MAYFLY_OUTPUT_LIMIT] = "the compiler wrote too much",
        [MAYFLY_CRASHED] = "the compiler crashed",
    };
    const struct mayfly_result *compilation = &program->compilation;
    return causes[compilation->status]
               ?: *compilation->detail ? compilation->detail
                                       : "the code does not compile";
}

void program_free(struct program *program)
{
    mayfly_series_close(program->series);
    file_list_free(&program->files);
    free(program->filename);
    buffer_free(&program->code);
    mayfly_result_free(&program->compilation);
    *program = (struct program){0};
}
