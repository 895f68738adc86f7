/*
 * A file of samples or problems, from its bytes to its tests: gzip and UTF-16, the cut into rows, each
 * format's reader, and the copy of a row's own fields, which must give valid JSON again.
 */
#include "common/files.h"
#include "grader/grader.h"
#include "grader/judges/images.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Stands in for the judges' own, so that every language is known. */
bool images_find_language(struct language *language, const char *name, const struct problem *problem,
                          const struct grade_pools *pools, struct outcome *outcome)
{
    (void)problem, (void)pools, (void)outcome;
    *language = (struct language){.name = name};
    return true;
}

static void touch(struct mayfly_bytes bytes)
{
    struct buffer copy = {0};
    buffer_append(&copy, bytes.data, bytes.size);
    buffer_free(&copy);
}

/* Stands in for the judges, and reads all that they would send to a VM. */
void images_judge(struct grading *grading, const struct grade_pools *pools, uint64_t row_index, size_t entry)
{
    (void)pools, (void)pools, (void)row_index, (void)entry;
    const struct problem *problem = grading->problem;
    touch(grading->source);
    touch(problem->test);
    touch(problem->helpers);
    for (size_t i = 0; problem->kind != PROBLEM_ASSERTS && i < problem->test_count; i++) {
        touch(problem->tests[i].input);
        touch(problem->tests[i].output);
    }
}

static void grade_rows(int fd, const struct grader *grader)
{
    lseek(fd, 0, SEEK_SET);
    struct rows *rows = rows_open(fd);
    for (struct row row; rows_next(rows, &row);) {
        struct sample sample;
        grader_read(grader, &row, &sample);
        for (size_t entry = 0; entry < sample.count; entry++) {
            struct buffer result = {0};
            grader_grade(grader, &sample, entry, &result);
            struct mayfly_error error;
            yyjson_doc *document = json_parse(buffer_bytes(&result), &error);
            if (!json_get(yyjson_doc_get_root(document), "verdict") || strpbrk(result.data, "\r\n"))
                abort();
            yyjson_doc_free(document);
            buffer_free(&result);
        }
        sample_free(&sample);
    }
    rows_close(rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("samples", 0);
    if (fd < 0 || !files_write_all(fd, (struct mayfly_bytes){data, size}) || lseek(fd, 0, SEEK_SET) < 0)
        abort();
    struct mayfly_error error;
    struct grader grader = {.options.extract = true, .problems = problem_set_load(fd, NULL, &error)};
    if (grader.problems)
        grade_rows(fd, &grader);
    problem_set_free(grader.problems);
    grader.problems = NULL;
    grader.options.code_field = size % 4 ? NULL : "a.b[-1]";
    grade_rows(fd, &grader);
    close(fd);
    return 0;
}
