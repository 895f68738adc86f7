/* The memory that a problem owns, and the helpers that the formats share. */
#include "grader/formats/problem.h"

#include <stddef.h>
#include <stdlib.h>

#include "common/fields.h"
#include "common/report.h"

struct problem_storage {
    struct problem_storage *next;
    struct buffer text;
    yyjson_doc *document;
};

void problem_free(struct problem *problem)
{
    while (problem->storage) {
        struct problem_storage *storage = problem->storage;
        problem->storage = storage->next;
        buffer_free(&storage->text);
        yyjson_doc_free(storage->document);
        free(storage);
    }
    buffer_free(&problem->prepared);
    buffer_free(&problem->missing_library);
    free(problem->tests);
    free(problem->files);
    if (problem->twin)
        problem_free(problem->twin);
    free(problem->twin);
}

struct problem *problem_twin(struct problem *problem)
{
    pthread_mutex_lock(&problem->lock);
    if (!problem->twin) {
        struct problem *twin = allocated(calloc(1, sizeof *twin));
        memcpy(twin, problem, offsetof(struct problem, lock));
        pthread_mutex_init(&twin->lock, NULL);
        twin->files = allocated(calloc(problem->file_count + 1, sizeof *twin->files));
        for (size_t i = 0; i < problem->file_count; i++)
            twin->files[i] = problem->files[i];
        twin->tests = problem->tests ? allocated(calloc(problem->test_capacity, sizeof *twin->tests)) : NULL;
        for (size_t i = 0; problem->tests && i < problem->test_count; i++)
            memcpy(&twin->tests[i], &problem->tests[i], offsetof(struct problem_test, accepted));
        problem->twin = twin;
    }
    pthread_mutex_unlock(&problem->lock);
    return problem->twin;
}

static struct problem_storage *add_storage(struct problem *problem)
{
    struct problem_storage *storage = allocated(calloc(1, sizeof *storage));
    storage->next = problem->storage;
    return problem->storage = storage;
}

struct mayfly_bytes problem_keep(struct problem *problem, struct buffer *text)
{
    add_storage(problem)->text = *text;
    *text = (struct buffer){0};
    return buffer_bytes(&problem->storage->text);
}

struct mayfly_bytes problem_keep_json(struct problem *problem, yyjson_val *value)
{
    struct buffer text = {0};
    json_write_value(&text, value, JSON_ASCII);
    return problem_keep(problem, &text);
}

struct mayfly_bytes problem_join(struct problem *problem, const struct mayfly_bytes *parts, size_t count)
{
    struct buffer text = {0};
    for (size_t i = 0; i < count; i++)
        buffer_append(&text, parts[i].data, parts[i].size);
    return problem_keep(problem, &text);
}

void problem_add_test(struct problem *problem, struct mayfly_bytes input, struct mayfly_bytes output)
{
    if (problem->test_count == problem->test_capacity) {
        problem->test_capacity = 2 * problem->test_capacity + 4;
        problem->tests =
            allocated(reallocarray(problem->tests, problem->test_capacity, sizeof *problem->tests));
    }
    problem->tests[problem->test_count++] = (struct problem_test){.input = input, .output = output};
}

yyjson_val *problem_parse(struct problem *problem, struct mayfly_bytes text, const char *name,
                          struct mayfly_error *error)
{
    struct mayfly_error cause;
    yyjson_doc *document = json_parse(text, &cause);
    if (!document) {
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "in \"%s\": %s", name, cause.message);
        return NULL;
    }
    add_storage(problem)->document = document;
    return yyjson_doc_get_root(document);
}

yyjson_val *problem_get_nested(struct problem *problem, yyjson_val *row, const char *key, yyjson_type type,
                               struct mayfly_error *error)
{
    yyjson_val *value = json_get(row, key);
    if (yyjson_is_str(value)) {
        value = problem_parse(problem, json_get_bytes(value), key, error);
        if (!value)
            return NULL;
    }
    if (yyjson_get_type(value) == type)
        return value;
    if (field_required(row, key, error))
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"%s\" is not %s", key,
                    type == YYJSON_TYPE_ARR ? "a list" : "an object");
    return NULL;
}

yyjson_val *problem_get_object(struct problem *problem, yyjson_val *row, const char *key)
{
    struct mayfly_error ignored;
    return json_get(row, key) ? problem_get_nested(problem, row, key, YYJSON_TYPE_OBJ, &ignored) : NULL;
}
