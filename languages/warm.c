/* A starting point is made from the row and its helpers alone, so it holds nothing of any program's. */
#include "languages/warm.h"

#include "common/report.h"
#include "languages/rows.h"
#include "languages/words.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WARM_MEMORY_MIB_MIN 512

/* A `warm` command that has failed in an image, and is not tried there again. */
static struct failure {
    char image[LANGUAGE_IMAGE_BYTES];
    const yyjson_val *command;
    struct failure *next;
} * failures;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool has_failed(const struct language *language, const yyjson_val *command)
{
    pthread_mutex_lock(&lock);
    const struct failure *failure = failures;
    while (failure && (failure->command != command || strcmp(failure->image, language->image) != 0))
        failure = failure->next;
    pthread_mutex_unlock(&lock);
    return failure;
}

static void note_failure(const struct language *language, const yyjson_val *command)
{
    struct failure *failure = allocated(malloc(sizeof *failure));
    pthread_mutex_lock(&lock);
    *failure = (struct failure){.command = command, failures};
    memcpy(failure->image, language->image, sizeof failure->image);
    failures = failure;
    pthread_mutex_unlock(&lock);
}

static struct mayfly_pool *find_pool(struct language language, struct mayfly_pool *pool,
                                     uint16_t max_processes)
{
    yyjson_val *command = language_get(&language, "warm");
    if (!command || has_failed(&language, command))
        return NULL;

    /* No stock variant sets a variable that a compiler reads, so those with one command share its template.
     */
    struct language plain = language;
    plain.variant = NULL;
    if (!language.own && command == language_get(&plain, "warm"))
        language = plain;
    char name[80];
    snprintf(name, sizeof name, "%s%s%s", language.name, language.variant ? "." : "", language.variant ?: "");
    for (char *letter = name; *letter; letter++)
        *letter = isalnum((unsigned char)*letter) || *letter == '.' ? *letter : '_';

    SCOPED(string_list_free_all) struct string_list words = {0};
    SCOPED(string_list_free_all) struct string_list variables = {0};
    struct placeholders values = {&language, "", .memory_mib = PROGRAM_COMPILE_MEMORY_MIB};
    words_add_command(&words, command, &values);
    words_add_variables(&variables, &values);
    if (!words.count)
        return NULL;
    struct mayfly_job start = {.arguments = words.items + 1,
                               .environment = variables.items,
                               .files = language.stock ? language.stock->helpers.items : NULL,
                               .file_count = language.stock ? language.stock->helpers.count : 0,
                               .limits.max_processes = max_processes};
    struct mayfly_error error;
    struct mayfly_pool *warm =
        mayfly_pool_starting(pool, name, &(struct mayfly_program){.name = words.items[0]}, &start, &error);
    if (!warm)
        note_failure(&language, command);
    return warm;
}

static void add_quoted(struct buffer *script, const char *word)
{
    buffer_append_string(script, " '");
    for (; *word; word++)
        buffer_append(script, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    buffer_append_byte(script, '\'');
}

bool warm_compile(const struct language *language, struct mayfly_pool *pool, const char *name,
                  const struct mayfly_job *job, struct mayfly_result *result)
{
    struct mayfly_pool *warm = find_pool(*language, pool, job->limits.max_processes);
    if (!warm)
        return false;
    SCOPED(buffer_free) struct buffer script = {0};
    for (const char *const *variable = job->environment; variable && *variable; variable++) {
        buffer_append_string(&script, "export");
        add_quoted(&script, *variable);
        buffer_append_byte(&script, '\n');
    }
    buffer_append_string(&script, "exec");
    add_quoted(&script, name);
    for (const char *const *word = job->arguments; *word; word++)
        add_quoted(&script, *word);
    buffer_append_byte(&script, '\n');

    struct mayfly_job resumed = *job;
    resumed.arguments = resumed.environment = NULL;
    resumed.input = buffer_bytes(&script);
    struct mayfly_error error;
    return mayfly_resume(warm, &resumed, result, &error);
}

static bool is_empty(const char *const *words)
{
    return !words || !*words;
}

/* What a compiler took before the point is not counted, which could make a difference under a low limit. */
bool warm_suits(const struct program_source *source)
{
    uint32_t memory_mib = source->limits.memory_mib ?: PROGRAM_COMPILE_MEMORY_MIB;
    return is_empty(source->flags) && is_empty(source->environment) && is_empty(source->more_sources) &&
           memory_mib >= WARM_MEMORY_MIB_MIN;
}
