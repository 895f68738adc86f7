/* Runs unpack.py in the stock image, and lists what it leaves as files for another job. */
#include "frontends/judge0/archive.h"

#include "common/embed.h"
#include "frontends/judge0/submission.h"
#include "service/jobs/pools.h"

#include <sys/stat.h>

EMBED_TEXT(judge0_unpack, "frontends/judge0/unpack.py");

#define FOLDER "/tmp/unpacked"

bool archive_unpack(struct archive *archive, const struct owner *owner, struct mayfly_bytes zip,
                    const char *prefix, struct mayfly_error *error)
{
    struct mayfly_result *result = &archive->unpacking;
    struct mayfly_job job = {.code = bytes_of_string(judge0_unpack),
                             .arguments = (const char *[]){FOLDER, OPTIONS_TEXT(UNPACKED_KIB_MAX), NULL},
                             .input = zip,
                             .fetch_directory = FOLDER};
    struct mayfly_pool *pool = pools_get_for(owner, "python", error);
    if (!pool || !mayfly_run(pool, &job, result, error))
        return false;
    if (result->status != MAYFLY_OK)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "additional_files cannot be unpacked: %.400s",
                           result->error_output.size ? (const char *)result->error_output.data
                                                     : mayfly_status_name(result->status));
    file_list_add(&archive->files, prefix, (struct mayfly_file){".", {0}, S_IFDIR});
    const char *folders = result->output.data;
    for (size_t at = 0; at < result->output.size; at += strlen(folders + at) + 1)
        file_list_add(&archive->files, prefix, (struct mayfly_file){folders + at, {0}, S_IFDIR});
    for (size_t i = 0; i < result->file_count; i++)
        file_list_add(&archive->files, prefix, result->files[i]);
    return true;
}

void archive_free(struct archive *archive)
{
    file_list_free(&archive->files);
    mayfly_result_free(&archive->unpacking);
}
