/* A new run empties the results file before it writes the resume note, so old rows never have a new note. */
#include "grader/report/results.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "grader/report/result_row.h"

static bool fail_to_write(struct results *results, const char *path, struct mayfly_error *error)
{
    results->unwritable = true;
    return mayfly_fail(error, MAYFLY_ERROR_EXHAUSTED, "cannot write %s: %s", path, strerror(errno));
}

static bool count_row(struct results *results, struct mayfly_bytes row)
{
    struct mayfly_error ignored;
    yyjson_doc *document = json_parse(row, &ignored);
    yyjson_val *root = yyjson_doc_get_root(document);
    bool is_result =
        results->count ? results->count(results->context, root) : summary_verdict_of(root) != VERDICT_COUNT;
    if (is_result && !results->count) {
        results->numbering = results_hash_number(results->numbering, result_row_code_index_in(root));
        summary_add(&results->summary, root);
        if (results->html)
            html_add(results->html, root);
    }
    results->size += is_result ? row.size : 0;
    yyjson_doc_free(document);
    return is_result;
}

/* Keeps the rows before the first broken one. That may not be the last, since a crash can leave a hole. */
static bool count_old_rows(struct results *results, struct mayfly_error *error)
{
    FILE *file = fopen(results->path, "re");
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; file && (size = getline(&line, &capacity, file)) > 0;) {
        if (line[size - 1] != '\n' || !count_row(results, (struct mayfly_bytes){line, size}))
            break;
    }
    bool read = file && !ferror(file);
    if (!read)
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot read %s: %s", results->path, strerror(errno));
    free(line);
    if (file)
        fclose(file);
    return read;
}

static bool start_file(struct results *results, const struct fingerprint *fingerprint, bool resume,
                       struct mayfly_error *error)
{
    if (flock(results->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return fail_invalid(error, "another run is writing %s", results->path);
    struct buffer note = {0};
    buffer_printf(&note, "%s" RESUME_NOTE_SUFFIX, results->path);
    resume = resume && lseek(results->fd, 0, SEEK_END) > 0;
    bool started =
        !resume || (resume_note_check(note.data, fingerprint, error) && count_old_rows(results, error));
    started = started &&
              (ftruncate(results->fd, results->size) == 0 || fail_to_write(results, results->path, error));
    started = started && (resume || resume_note_write(note.data, fingerprint) ||
                          fail_to_write(results, note.data, error));
    buffer_free(&note);
    return started;
}

bool results_open(struct results *results, const struct fingerprint *fingerprint, bool resume,
                  struct mayfly_error *error)
{
    bool to_stdout = strcmp(results->path, "-") == 0 || strcmp(results->path, "/dev/stdout") == 0;
    results->fd =
        to_stdout ? STDOUT_FILENO : open(results->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (results->fd < 0 && (errno == ENOSPC || errno == EDQUOT))
        return fail_to_write(results, results->path, error);
    struct stat status;
    if (results->fd < 0 || fstat(results->fd, &status) < 0)
        return fail_invalid(error, "cannot write %s: %s", results->path, strerror(errno));
    results->is_file = !to_stdout && S_ISREG(status.st_mode);
    if (resume && !(results->is_file && fingerprint->known))
        return fail_invalid(error, "--resume needs the samples and the results to be ordinary files");
    return !results->is_file || start_file(results, fingerprint, resume, error);
}

bool results_add(struct results *results, struct mayfly_bytes row, struct mayfly_error *error)
{
    if (files_write_all(results->fd, row))
        return count_row(results, row) ||
               mayfly_fail(error, MAYFLY_ERROR_INTERNAL, "a result row is not JSON");
    fail_to_write(results, results->fd == STDOUT_FILENO ? "to stdout" : results->path, error);
    if (results->is_file)
        (void)!ftruncate(results->fd, results->size); /* if this fails, --resume drops the partial row */
    return false;
}

bool results_close(struct results *results, struct mayfly_error *error)
{
    return results->fd == STDOUT_FILENO || close(results->fd) == 0 ||
           fail_to_write(results, results->path, error);
}
