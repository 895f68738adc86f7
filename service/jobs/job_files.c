/* Reads a request's files, and writes a result's, as objects of base64 by path. */
#include "common/fields.h"
#include "service/jobs/job.h"

#include <stdlib.h>

bool job_files_read(struct job_files *files, yyjson_val *request, struct mayfly_error *error)
{
    yyjson_val *map = NULL, *path, *encoded;
    if (!field_object(request, "files", &map, error))
        return false;
    files->files = allocated(calloc(yyjson_obj_size(map) + 1, sizeof *files->files));
    size_t index, count;
    yyjson_obj_foreach (map, index, count, path, encoded) {
        if (yyjson_is_null(encoded))
            continue;
        struct buffer content = {0};
        if (!json_get_c_string(path) || !yyjson_is_str(encoded) ||
            !base64_decode(&content, json_get_bytes(encoded))) {
            buffer_free(&content);
            return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                               "\"files\" must map paths to base64, and \"%.200s\" does not",
                               yyjson_get_str(path));
        }
        files->files[files->count++] =
            (struct mayfly_file){.path = yyjson_get_str(path), .content = {content.data, content.size}};
    }
    return true;
}

void job_files_free(struct job_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        free((void *)files->files[i].content.data);
    free(files->files);
}

void job_files_write(struct buffer *text, const struct mayfly_result *result)
{
    member_json(text, "files", "{");
    for (size_t i = 0; i < result->file_count; i++)
        member_base64(text, result->files[i].path, result->files[i].content);
    buffer_append_byte(text, '}');
}
