/* What a template is called: its alias and its tags. */
#include "common/fields.h"
#include "frontends/e2b/templates.h"

#include <string.h>

enum {
    TAGS_AT_ONCE = 100
};

bool e2b_add_tag(struct string_list *tags, const char *tag, struct mayfly_error *error)
{
    char clean[TEMPLATE_NAME_SIZE];
    if (!template_clean_name(clean, bytes_of_string(tag), true, error))
        return false;
    if (!string_list_has(tags, clean))
        string_list_add(tags, allocated(strdup(clean)));
    return tags->count <= TAGS_AT_ONCE ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID, "a request may have at most %d tags", TAGS_AT_ONCE);
}

bool e2b_read_tags(yyjson_val *body, struct string_list *tags, struct mayfly_error *error)
{
    SCOPED(string_list_free) struct string_list given = {0};
    bool is_sound = field_strings(body, "tags", &given, error);
    for (size_t i = 0; is_sound && i < given.count; i++)
        is_sound = e2b_add_tag(tags, given.items[i], error);
    return is_sound;
}

static bool has_only_failures(const struct template *template)
{
    const struct build *build;
    TAILQ_FOREACH (build, &template->builds, link)
        if (build->state != BUILD_FAILED)
            return false;
    return true;
}

/*
 * A template exists from its first request on, but one of its tags only once a build is ready. Clients build
 * what does not exist, so a template whose builds have all failed does not.
 */
bool e2b_find_alias(struct request *request)
{
    const char *name = request->parameter;
    builds_expire();
    const struct template *template =
        strchr(name, ':') ? NULL : template_find(request->caller.owner, name, &request->error);
    if (template && has_only_failures(template))
        template = NULL;
    SCOPED(starter_free) struct starter starter = {0};
    if (!template && !starter_look_up(&starter, request->caller.owner, name, &request->error)) {
        if (request->error.kind == MAYFLY_ERROR_INVALID)
            template_find(request->caller.owner, name, &request->error);
        return false;
    }
    template = starter.build ? starter.build->template : template;
    struct buffer reply = {0};
    buffer_append_byte(&reply, '{');
    member_string(&reply, "templateID",
                  template           ? template->id
                  : starter.snapshot ? starter.snapshot->id
                                     : name);
    buffer_append_string(&reply, ",\"public\":false}");
    return request_reply_json(request, HTTP_OK, &reply);
}

bool e2b_list_tags(struct request *request)
{
    const struct template *template =
        template_find(request->caller.owner, request->parameter, &request->error);
    if (!template)
        return false;
    struct buffer reply = {0};
    buffer_append_byte(&reply, '[');
    for (const struct tag *tag = template->tags; tag < template->tags + template->tag_count; tag++) {
        const struct build *target = tag_target(template, tag->name);
        if (target ? tag->build != target : tag != tag_latest(template, tag->name))
            continue;
        json_write_item(&reply);
        buffer_append_byte(&reply, '{');
        member_string(&reply, "tag", tag->name);
        member_string(&reply, "buildID", tag->build->id);
        member_time(&reply, "createdAt", tag->assigned_s);
        buffer_append_byte(&reply, '}');
    }
    buffer_append_byte(&reply, ']');
    return request_reply_json(request, HTTP_OK, &reply);
}

static bool read_change(struct request *request, const char *key, const char **name, struct string_list *tags)
{
    struct mayfly_error *error = &request->error;
    yyjson_val *body = request_json(request);
    return body && field_required(body, key, error) && field_string(body, key, name, error) &&
           e2b_read_tags(body, tags, error) &&
           (tags->count || mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"tags\" must have at least one tag"));
}

bool e2b_assign_tags(struct request *request)
{
    const char *target = "";
    SCOPED(string_list_free_all) struct string_list tags = {0};
    const struct build *build = read_change(request, "target", &target, &tags)
                                    ? tags_assign(request->caller.owner, target, &tags, &request->error)
                                    : NULL;
    if (!build)
        return false;
    struct buffer reply = {0};
    buffer_append_byte(&reply, '{');
    member_string(&reply, "buildID", build->id);
    member_strings(&reply, "tags", &tags);
    buffer_append_byte(&reply, '}');
    return request_reply_json(request, HTTP_CREATED, &reply);
}

/* Or else all of a template's builds would go, where one tag was meant. */
static bool check_no_tag(const char *name, struct mayfly_error *error)
{
    return !strchr(name, ':') ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID, "give the template's name without a tag");
}

bool e2b_remove_tags(struct request *request)
{
    const char *name = "";
    SCOPED(string_list_free_all) struct string_list tags = {0};
    return read_change(request, "name", &name, &tags) && check_no_tag(name, &request->error) &&
           tags_remove(request->caller.owner, name, &tags, &request->error) &&
           request_reply_empty(request, HTTP_NOCONTENT);
}

bool e2b_delete_template(struct request *request)
{
    const char *name = request->parameter;
    const struct template *template = template_find(request->caller.owner, name, &request->error);
    SCOPED(sandbox_drop) struct sandbox *snapshot = snapshot_find(request->caller.owner, name);
    if (snapshot && snapshot_is_of_a_template(snapshot))
        return false;
    /* Clients delete both kinds by this one route, so nothing tells which is meant. */
    if (snapshot && template && strcmp(snapshot->id, name) != 0)
        return mayfly_fail(&request->error, MAYFLY_ERROR_INVALID,
                           "'%.200s' names both the template %s and the snapshot %s: delete one by its id",
                           name, template->id, snapshot->id);
    if (snapshot || !template)
        return e2b_delete_snapshot(request);
    return check_no_tag(name, &request->error) &&
           template_delete(request->caller.owner, name, &request->error) &&
           request_reply_empty(request, HTTP_NOCONTENT);
}
