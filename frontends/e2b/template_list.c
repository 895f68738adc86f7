/* Describes templates and their builds. As for sandboxes, the token for the next page is a time of creation.
 */
#include "frontends/e2b/templates.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NO_BUILD "00000000-0000-0000-0000-000000000000"

enum {
    PAGE_MAX = 100
};

struct page {
    double limit, from_s;
    unsigned count;
};

static bool read_page(struct request *request, struct page *page)
{
    return e2b_read_query_number(request, "limit", 1, PAGE_MAX, &page->limit) &&
           e2b_read_query_number(request, "nextToken", 0, UINT32_MAX, &page->from_s);
}

/* Whether the next item goes on the page. The first that finds it full gives the token. */
static bool page_takes(struct page *page, struct request *request, double created_s)
{
    if (created_s > page->from_s)
        return false;
    if (page->count++ == (unsigned)fmin(page->limit, UINT32_MAX)) {
        char token[32];
        snprintf(token, sizeof token, "%.17g", created_s);
        request_add_header(request, "X-Next-Token", token);
    }
    return page->count <= page->limit;
}

void e2b_write_template_names(struct buffer *text, const struct template *template)
{
    member_string(text, "templateID", template->id);
    buffer_printf(text, ",\"public\":false,\"names\":[\"%s\"],\"aliases\":[\"%s\"]", template->name,
                  template->name);
}

static void write_size(struct buffer *text, const struct build *build)
{
    member_string(text, "buildID", build ? build->id : NO_BUILD);
    member_number(text, "cpuCount", 1);
    member_number(text, "memoryMB", build ? build->memory_mib : 0);
    member_number(text, "diskSizeMB", build ? build->disk_mib : 0);
    member_string(text, "envdVersion", ENVD_VERSION);
}

static void write_build(struct buffer *text, const struct build *build)
{
    const struct template *template = build->template;
    buffer_append_byte(text, '{');
    write_size(text, build);
    member_string(text, "status", e2b_build_state(build));
    member_time(text, "createdAt", build->created_s);
    member_time(text, "updatedAt", fmax(build->finished_s, build->created_s));
    if (build->state == BUILD_READY || build->state == BUILD_FAILED)
        member_time(text, "finishedAt", build->finished_s);
    member_json(text, "tags", "[");
    for (const struct tag *tag = template->tags; tag < template->tags + template->tag_count; tag++) {
        if (tag->build == build && tag_target(template, tag->name) == build) {
            json_write_item(text);
            json_write_c_string(text, tag->name);
        }
    }
    buffer_append_string(text, "]}");
}

/* The members of all versions of the object, which is left open. */
static void open_template(struct buffer *text, const struct template *template)
{
    const struct tag *latest = tag_latest(template, DEFAULT_TAG);
    const struct build *usual = tag_target(template, DEFAULT_TAG);
    const struct build *newest = latest ? latest->build : TAILQ_FIRST(&template->builds);
    buffer_append_byte(text, '{');
    e2b_write_template_names(text, template);
    e2b_write_owner(text, template->owner);
    write_size(text, usual);
    member_string(text, "buildStatus", newest ? e2b_build_state(newest) : "waiting");
    member_number(text, "buildCount", template->build_count);
    member_number(text, "spawnCount", template_spawn_count(template));
    member_time(text, "createdAt", template->created_s);
    member_time(text, "updatedAt", template->updated_s);
    if (template->spawned_s)
        member_time(text, "lastSpawnedAt", template->spawned_s);
    else
        member_json(text, "lastSpawnedAt", "null");
    buffer_append_string(text, ",\"createdBy\":null,\"isDefault\":false");
    if (usual) {
        json_write_key(text, "defaultBuild");
        write_build(text, usual);
    }
}

bool e2b_list_templates(struct request *request)
{
    struct page page = {strcmp(request->path, "/templates") == 0 ? INFINITY : PAGE_MAX, INFINITY, 0};
    if (!read_page(request, &page))
        return false;
    struct buffer reply = {0};
    buffer_append_byte(&reply, '[');
    const struct template *template;
    TAILQ_FOREACH (template, &templates, link) {
        if (owner_sees(request->caller.owner, template->owner) &&
            page_takes(&page, request, template->created_s)) {
            json_write_item(&reply);
            open_template(&reply, template);
            buffer_append_byte(&reply, '}');
        }
    }
    buffer_append_byte(&reply, ']');
    return request_reply_json(request, HTTP_OK, &reply);
}

/* Whether a word of a list with commas is the build's state, or else a tag that stands for it. */
static bool matches(const char *list, const struct build *build, bool are_tags)
{
    char *words = allocated(strdup(list ?: "")), *rest = words;
    bool found = !list;
    for (const char *word; !found && (word = strsep(&rest, ","));)
        found =
            are_tags ? tag_target(build->template, word) == build : strcmp(word, e2b_build_state(build)) == 0;
    free(words);
    return found;
}

static bool write_builds(struct buffer *text, struct request *request, const struct template *template)
{
    struct page page = {PAGE_MAX, INFINITY, 0};
    if (!read_page(request, &page))
        return false;
    buffer_append_byte(text, '[');
    const struct build *build;
    TAILQ_FOREACH (build, &template->builds, link) {
        if (matches(request_query(request, "statuses"), build, false) &&
            matches(request_query(request, "tags"), build, true) &&
            page_takes(&page, request, build->created_s)) {
            json_write_item(text);
            write_build(text, build);
        }
    }
    buffer_append_byte(text, ']');
    return true;
}

bool e2b_template_info(struct request *request)
{
    SCOPED(buffer_free) struct buffer reply = {0};
    const struct template *template =
        template_find(request->caller.owner, request->parameter, &request->error);
    if (!template)
        return false;
    open_template(&reply, template);
    json_write_key(&reply, "builds");
    if (!write_builds(&reply, request, template))
        return false;
    buffer_append_byte(&reply, '}');
    return request_reply_json(request, HTTP_OK, &reply);
}

bool e2b_list_builds(struct request *request)
{
    SCOPED(buffer_free) struct buffer reply = {0};
    const struct template *template =
        template_find(request->caller.owner, request->parameter, &request->error);
    return template && write_builds(&reply, request, template) &&
           request_reply_json(request, HTTP_OK, &reply);
}
