/* A note is one JSON object. Notes that earlier releases wrote must still match, so the hashes cannot change.
 */
#include "grader/report/resume_note.h"

#include "common/files.h"
#include "common/json.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define NOTE_VERSION 1

bool resume_note_write(const char *path, const struct fingerprint *fingerprint)
{
    if (!fingerprint->known)
        return unlink(path) == 0 || errno == ENOENT;
    struct buffer note = {0};
    buffer_printf(
        &note, "{\"version\":%d,\"samples\":%" PRIu64 ",\"problems\":%" PRIu64 ",\"options\":%" PRIu64 "}\n",
        NOTE_VERSION, fingerprint->samples, fingerprint->problems, fingerprint->options);
    bool written = files_replace(AT_FDCWD, path, buffer_bytes(&note));
    buffer_free(&note);
    return written;
}

static bool holds(yyjson_val *note, const char *key, uint64_t wanted)
{
    uint64_t number;
    return json_get_uint64(json_get(note, key), &number) && number == wanted;
}

bool resume_note_check(const char *path, const struct fingerprint *fingerprint, struct mayfly_error *error)
{
    struct buffer text = {0};
    yyjson_doc *document = files_read_whole(&text, path) ? json_parse(buffer_bytes(&text), error) : NULL;
    yyjson_val *note = yyjson_doc_get_root(document);
    const char *change =
        !holds(note, "version", NOTE_VERSION) ? "its " RESUME_NOTE_SUFFIX " file is missing or unreadable"
        : !holds(note, "samples", fingerprint->samples)   ? "the samples have changed"
        : !holds(note, "problems", fingerprint->problems) ? "the problems have changed"
        : !holds(note, "options", fingerprint->options)   ? "flags that affect verdicts have changed"
                                                          : NULL;
    yyjson_doc_free(document);
    buffer_free(&text);
    return !change || mayfly_fail(error, MAYFLY_ERROR_INVALID,
                                  "cannot resume the run: %s. Without --resume it starts again", change);
}
