/* The table of Judge0's routes, which are the same under both of its roots, and the form of its errors. */
#include "frontends/judge0/judge0.h"

#include "common/json.h"
#include "frontends/judge0/handlers.h"

static const struct {
    const char *method;
    const char *path; /* as under JUDGE0_ROOT */
    bool (*handle)(struct request *request);
} routes[] = {
    {"POST", "/judge0/submissions", judge0_create},
    {"POST", "/judge0/submissions/batch", judge0_create_batch},
    {"GET", "/judge0/submissions/batch", judge0_show_batch},
    {"GET", "/judge0/submissions/*", judge0_show},
    {"DELETE", "/judge0/submissions/*", judge0_delete},
    {"GET", "/judge0/languages", judge0_languages},
    {"GET", "/judge0/languages/all", judge0_all_languages},
    {"GET", "/judge0/languages/*", judge0_language},
    {"GET", "/judge0/statuses", judge0_statuses},
    {"GET", "/judge0/about", judge0_about},
    {"GET", "/judge0/version", judge0_version},
    {"GET", "/judge0/config_info", judge0_config},
    {"GET", "/judge0/workers", judge0_workers},
    {"POST", "/judge0/authenticate", judge0_authenticate},
};

bool judge0_is_extra(const struct request *request)
{
    return strncmp(request->path, JUDGE0_EXTRA_ROOT "/", sizeof JUDGE0_EXTRA_ROOT) == 0;
}

bool judge0_handle(struct request *request)
{
    request->error_is_reason = true; /* Judge0's client shows the status line of an error, and not its body */
    SCOPED(buffer_free) struct buffer path = {0};
    buffer_printf(&path, JUDGE0_ROOT "%s",
                  request->path + strlen(judge0_is_extra(request) ? JUDGE0_EXTRA_ROOT : JUDGE0_ROOT));
    if (path.data[path.size - 1] == '/') /* as in the examples of Judge0's own documentation */
        buffer_truncate(&path, path.size - 1);
    for (size_t i = 0; i < sizeof routes / sizeof *routes; i++) {
        if (strcmp(request_method(request), routes[i].method) == 0 &&
            request_path_fits(request, routes[i].path, path.data)) {
            request->caller.route = routes[i].path;
            return routes[i].handle(request);
        }
    }
    return mayfly_fail(&request->error, SERVE_ERROR_UNSUPPORTED,
                       "Mayfly does not serve %.16s %.200s. Of Judge0's API it has submissions, languages, "
                       "statuses, about, version, config_info, workers and authenticate, and it cannot list "
                       "submissions",
                       request->incoming.method, request->path);
}

int judge0_write_error(struct buffer *body, const struct mayfly_error *error)
{
    buffer_append_byte(body, '{');
    member_string(body, "error", error->message);
    buffer_append_byte(body, '}');
    return error_names_of(error->kind)->status;
}
