/* The four requests of a build: ask for one, upload its files, start it, and follow its log. */
#include "common/fields.h"
#include "common/job_limits.h"
#include "frontends/e2b/templates.h"
#include "service/runtime/settings.h"

#include <string.h>

enum {
    USUAL_MEMORY_MIB = 1024,
    ENTRIES_MAX = 100,
};

const char *e2b_build_state(const struct build *build)
{
    static const char *const names[] = {[BUILD_WAITING] = "waiting",
                                        [BUILD_BUILDING] = "building",
                                        [BUILD_READY] = "ready",
                                        [BUILD_FAILED] = "error"};
    return names[build->state];
}

static bool read_name(yyjson_val *body, struct build_request *asked, struct mayfly_error *error)
{
    const char *name = "";
    if (!field_string(body, "alias", &name, error) || !field_string(body, "name", &name, error))
        return false;
    const char *colon = strchrnul(name, ':');
    return template_clean_name(asked->name, (struct mayfly_bytes){name, colon - name}, false, error) &&
           (!*colon || e2b_add_tag(&asked->tags, colon + 1, error)) &&
           e2b_read_tags(body, &asked->tags, error) &&
           (asked->tags.count || e2b_add_tag(&asked->tags, DEFAULT_TAG, error));
}

static bool read_size(yyjson_val *body, struct build_request *asked, struct mayfly_error *error)
{
    struct mayfly_limits limits = settings.defaults.limits;
    settings_equip_sandbox(&limits, TEMPLATE_IMAGE_PREFIX, settings.defaults.has_disk);
    asked->cores = 1;
    asked->memory_mib = limits.memory_mib ?: fmin(USUAL_MEMORY_MIB, settings.max_memory_mib);
    if (!field_count(body, "cpuCount", 1, UINT32_MAX, &asked->cores, error) ||
        !field_count(body, "memoryMB", LIMIT_MEMORY_MIB_MIN, MAYFLY_MEMORY_MIB_MAX, &asked->memory_mib,
                     error) ||
        !field_count(body, "minFreeDiskMb", 0, MAYFLY_DISK_MIB_MAX, &asked->disk_mib, error))
        return false;
    limits.memory_mib = asked->memory_mib;
    limits.disk_mib = asked->disk_mib = fmax(asked->disk_mib, limits.disk_mib);
    return settings_check_limits(&limits, error);
}

static void build_request_free(struct build_request *asked)
{
    string_list_free_all(&asked->tags);
}

bool e2b_request_build(struct request *request)
{
    struct mayfly_error *error = &request->error;
    SCOPED(build_request_free) struct build_request asked = {.owner = request->caller.owner};
    yyjson_val *body = request_json(request);
    if (!body || !read_name(body, &asked, error) || !read_size(body, &asked, error))
        return false;
    const struct build *build = build_register(&asked, error);
    if (!build)
        return false;
    struct buffer reply = {0};
    buffer_append_byte(&reply, '{');
    e2b_write_template_names(&reply, build->template);
    member_string(&reply, "buildID", build->id);
    member_strings(&reply, "tags", &asked.tags);
    buffer_append_byte(&reply, '}');
    return request_reply_json(request, HTTP_STATUS_ACCEPTED, &reply);
}

void e2b_read_template_segment(struct buffer *name, const struct request *request)
{
    const char *segment = strstr(request->path, "/templates/") + strlen("/templates/");
    buffer_append(name, segment, strcspn(segment, "/"));
}

bool e2b_offer_upload(struct request *request)
{
    SCOPED(buffer_free) struct buffer name = {0};
    SCOPED(buffer_free) struct buffer url = {0};
    e2b_read_template_segment(&name, request);
    const struct template *template = template_find(request->caller.owner, name.data, &request->error);
    char token[TOKEN_SIZE];
    if (!template || !upload_offer(template, request->parameter, token, &request->error))
        return false;
    buffer_printf(&url, "%s://%s/uploads/%s",
                  request->is_secure || request_header_starts(request, "X-Forwarded-Proto", "https") ? "https"
                                                                                                     : "http",
                  request_header(request, "Host") ?: "localhost", token);
    struct buffer reply = {0};
    buffer_append_string(&reply, "{\"present\":false");
    member_string(&reply, "url", url.data);
    buffer_append_byte(&reply, '}');
    return request_reply_json(request, HTTP_CREATED, &reply);
}

bool e2b_check_upload(struct request *request)
{
    struct owner *owner = upload_check(request->parameter, &request->error);
    if (owner)
        request_set_owner(request, owner);
    return owner;
}

bool e2b_take_upload(struct request *request)
{
    return upload_store(request->parameter, request_body(request), &request->error) &&
           request_reply_empty(request, HTTP_OK);
}

bool e2b_start_build(struct request *request)
{
    SCOPED(buffer_free) struct buffer name = {0};
    e2b_read_template_segment(&name, request);
    yyjson_val *body = request_json(request);
    return body && build_start(request->caller.owner, name.data, request->parameter, body, &request->error) &&
           request_reply_empty(request, HTTP_STATUS_ACCEPTED);
}

bool e2b_build_status(struct request *request)
{
    SCOPED(buffer_free) struct buffer name = {0};
    SCOPED(buffer_free) struct buffer reply = {0};
    double offset = 0, limit = ENTRIES_MAX;
    e2b_read_template_segment(&name, request);
    builds_expire();
    const struct build *build =
        build_look_up(request->caller.owner, name.data, request->parameter, &request->error);
    if (!build || !e2b_read_query_number(request, "logsOffset", 0, INT32_MAX, &offset) ||
        !e2b_read_query_number(request, "limit", 0, ENTRIES_MAX, &limit))
        return false;
    buffer_append_byte(&reply, '{');
    member_string(&reply, "templateID", build->template->id);
    member_string(&reply, "buildID", build->id);
    member_string(&reply, "status", e2b_build_state(build));
    if (build->state == BUILD_FAILED) {
        member_json(&reply, "reason", "{");
        member_string(&reply, "message", build->reason);
        member_string(&reply, "step", build->step);
        buffer_append_byte(&reply, '}');
    }
    buffer_append_string(&reply, ",\"logs\":[],\"logEntries\":[");
    if (!build_log_read(&reply, build, request_query(request, "level") ?: "debug", offset, limit,
                        &request->error))
        return false;
    buffer_append_string(&reply, "]}");
    return request_reply_json(request, HTTP_OK, &reply);
}
