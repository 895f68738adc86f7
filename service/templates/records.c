/* A record is one JSON object. A new member that older releases may ignore needs no new version. */
#include "service/templates/records.h"

#include "common/error.h"
#include "common/fields.h"
#include "service/runtime/durable.h"
#include "service/runtime/errors.h"
#include "service/runtime/work.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define VERSION 2 /* version 1 has no owner */
#define SECONDS_MAX 1e12

static struct buffer root;

void records_path(char path[PATH_MAX], const char *folder, const char *name, const char *suffix)
{
    path_format(path, "%s/%s/%s%s", root.data, folder, name, suffix);
}

bool records_check_open(struct mayfly_error *error)
{
    return root.size || mayfly_fail(error, SERVE_ERROR_UNSUPPORTED,
                                    "this server cannot build templates: it was started with --no-state");
}

static void write_build(struct buffer *text, const struct build *build)
{
    json_write_item(text);
    buffer_append_byte(text, '{');
    member_string(text, "id", build->id);
    member_number(text, "asked_cores", build->asked_cores);
    member_number(text, "memory_mib", build->memory_mib);
    member_number(text, "disk_mib", build->disk_mib);
    member_number(text, "created", build->created_s);
    member_number(text, "finished", build->finished_s);
    member_string(text, "reason", build->reason);
    member_string(text, "step", build->step);
    member_json(text, "outcome", build->outcome);
    member_string(text, "snapshot", build->snapshot_id);
    member_string(text, "node", build->node);
    member_bool(text, "started", build->state != BUILD_WAITING);
    buffer_append_byte(text, '}');
}

static void write_template(struct buffer *text, const struct template *template)
{
    buffer_append_byte(text, '{');
    member_number(text, "version", VERSION);
    member_string(text, "name", template->name);
    member_string(text, "owner", template->owner->name);
    member_number(text, "created", template->created_s);
    member_number(text, "updated", template->updated_s);
    member_number(text, "spawned", template->spawned_s);
    member_number(text, "build_count", template->build_count);
    member_json(text, "spawns", "{");
    for (size_t i = 0; i < template->spawn_node_count; i++)
        member_number(text, template->spawns[i].node, template->spawns[i].count);
    buffer_append_byte(text, '}');
    member_json(text, "builds", "[");
    const struct build *build;
    TAILQ_FOREACH (build, &template->builds, link)
        write_build(text, build);
    buffer_append_string(text, "],\"tags\":[");
    for (size_t i = 0; i < template->tag_count; i++) {
        json_write_item(text);
        buffer_append_byte(text, '{');
        member_string(text, "name", template->tags[i].name);
        member_string(text, "build", template->tags[i].build->id);
        member_number(text, "assigned", template->tags[i].assigned_s);
        buffer_append_byte(text, '}');
    }
    buffer_append_string(text, "]}\n");
}

/* Other nodes are sent only what is on disk. */
static void offer_to_nodes(struct template *template, const struct buffer *record)
{
    if (node_name()) {
        sandbox_set(&template->record, record->data);
        template->change = shared_note_change();
        shared_clock_advance(template->updated_s);
    }
}

bool records_write(struct template *template, struct mayfly_error *error)
{
    if (template->spawn_count)
        *template_spawns_on(template, node_name() ?: "") += template->spawn_count;
    template->spawn_count = 0;
    SCOPED(buffer_free) struct buffer text = {0};
    write_template(&text, template);
    char folder[PATH_MAX], path[PATH_MAX];
    path_format(folder, "%s/%s", root.data, template->id);
    records_path(path, template->id, "record", "");
    if (!durable_make_folder(folder, error) || !durable_replace(path, buffer_bytes(&text), error))
        return false;
    offer_to_nodes(template, &text);
    return true;
}

bool records_update(struct template *template, struct mayfly_error *error)
{
    SCOPED(buffer_free) struct buffer text = {0};
    write_template(&text, template);
    return (template->record && !template->spawn_count && strcmp(template->record, text.data) == 0) ||
           records_write(template, error);
}

bool records_remove(const struct template *template, struct mayfly_error *error)
{
    char path[PATH_MAX];
    records_path(path, template->id, "record", "");
    bool is_gone = access(path, F_OK) != 0 && errno == ENOENT; /* perhaps with its folder */
    return is_gone || durable_remove(path, error);
}

static bool remove_file(void *unused, int at, const char *name)
{
    (void)unused;
    unlinkat(at, name, 0);
    return true;
}

static void remove_on_thread(void *path)
{
    files_visit(path, remove_file, NULL);
    (void)remove(path);
}

void records_remove_file(const char *path)
{
    work_run(remove_on_thread, (void *)path);
}

void records_remove_folder(const char *id)
{
    char path[PATH_MAX];
    records_path(path, id, "", "");
    records_remove_file(path);
}

static bool read_build(struct template *template, yyjson_val *item, struct mayfly_error *error)
{
    struct build *build = build_new(template);
    TAILQ_INSERT_TAIL(&template->builds, build, link);
    snprintf(build->id, sizeof build->id, "%s", json_get_text(item, "id"));
    snprintf(build->snapshot_id, sizeof build->snapshot_id, "%s", json_get_text(item, "snapshot"));
    if (json_get_text(item, "node")[0])
        snprintf(build->node, sizeof build->node, "%s", json_get_text(item, "node"));
    sandbox_set(&build->reason, json_get_text(item, "reason"));
    sandbox_set(&build->step, json_get_text(item, "step"));
    free(build->outcome);
    build->outcome = value_keep(json_get(item, "outcome"), "{}");
    if (!field_count(item, "asked_cores", 0, UINT32_MAX, &build->asked_cores, error) ||
        !field_count(item, "memory_mib", 0, MAYFLY_MEMORY_MIB_MAX, &build->memory_mib, error) ||
        !field_count(item, "disk_mib", 0, MAYFLY_DISK_MIB_MAX, &build->disk_mib, error) ||
        !field_number(item, "created", 0, SECONDS_MAX, &build->created_s, error) ||
        !field_number(item, "finished", 0, SECONDS_MAX, &build->finished_s, error))
        return false;
    if (!build->finished_s && build_is_own(build)) {
        build_fail(build, BUILD_INTERRUPTED);
        build_end_early(build);
    } else if (!build->finished_s) {
        build->state = yyjson_is_true(json_get(item, "started")) ? BUILD_BUILDING : BUILD_WAITING;
    } else {
        build->state = build->reason[0] ? BUILD_FAILED : BUILD_READY;
    }
    return true;
}

static bool read_spawns(struct template *template, yyjson_val *record, struct mayfly_error *error)
{
    size_t index, count;
    yyjson_val *spawns = json_get(record, "spawns"), *node, *number;
    yyjson_obj_foreach (spawns, index, count, node, number)
        if (!json_get_uint64(number, template_spawns_on(template, yyjson_get_str(node))))
            return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "a count of sandboxes is no number");
    return spawns ||
           field_count(record, "spawn_count", 0, UINT64_MAX, template_spawns_on(template, ""), error);
}

bool records_read(struct template *template, yyjson_val *record, struct mayfly_error *error)
{
    yyjson_val *tags = json_get(record, "tags"), *item;
    uint64_t version;
    if (!field_required(record, "version", error) ||
        !field_count(record, "version", 1, VERSION, &version, error) ||
        !field_owner(record, &template->owner, error) ||
        !template_clean_name(template->name, json_get_bytes(json_get(record, "name")), false, error))
        return false;
    size_t index, count;
    yyjson_arr_foreach (json_get(record, "builds"), index, count, item)
        if (!read_build(template, item, error))
            return false;
    template->tags = allocated(calloc(yyjson_arr_size(tags) + 1, sizeof *template->tags));
    yyjson_arr_foreach (tags, index, count, item) {
        struct tag *tag = &template->tags[template->tag_count++];
        if (!(tag->build = build_find(template, json_get_text(item, "build"))))
            return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "a tag names a build that it lacks");
        if (!template_clean_name(tag->name, json_get_bytes(json_get(item, "name")), true, error) ||
            !field_number(item, "assigned", 0, SECONDS_MAX, &tag->assigned_s, error))
            return false;
    }
    return field_number(record, "created", 0, SECONDS_MAX, &template->created_s, error) &&
           field_number(record, "updated", 0, SECONDS_MAX, &template->updated_s, error) &&
           field_number(record, "spawned", 0, SECONDS_MAX, &template->spawned_s, error) &&
           field_count(record, "build_count", 0, UINT64_MAX, &template->build_count, error) &&
           read_spawns(template, record, error);
}

struct loading {
    struct string_list *deleted;
    bool any_damaged;
};

static bool load(void *argument, int at, const char *id)
{
    (void)at;
    struct loading *loading = argument;
    if (!token_is_well_formed(id))
        return true;
    char path[PATH_MAX];
    records_path(path, id, "record", "");
    SCOPED(buffer_free) struct buffer text = {0};
    struct mayfly_error error;
    bool is_read = files_read_whole(&text, path) || error_from_errno(&error, "it cannot be opened");
    if (!is_read && errno == ENOENT) {
        string_list_add(loading->deleted, allocated(strdup(id)));
        return true;
    }
    struct template *template = template_new(&owner_default);
    memcpy(template->id, id, TOKEN_SIZE);
    SCOPED(document_free) yyjson_doc *document = is_read ? json_parse(buffer_bytes(&text), &error) : NULL;
    if (!document || !records_read(template, yyjson_doc_get_root(document), &error)) {
        report("the template in %s is left out, and its files are kept: %s", path, error.message);
        loading->any_damaged = true;
        template_free(template);
        return true;
    }
    template_list(template);
    if (node_name()) {
        buffer_clear(&text);
        write_template(&text, template);
        offer_to_nodes(template, &text);
    }
    return true;
}

bool records_open(const char *state_directory, struct string_list *deleted, bool *any_damaged,
                  struct mayfly_error *error)
{
    char uploads[PATH_MAX];
    struct loading loading = {deleted, false};
    buffer_printf(&root, "%s/templates", state_directory);
    records_path(uploads, UPLOADS_FOLDER, "", "");
    files_visit(uploads, remove_file, NULL);
    if (!files_visit(root.data, load, &loading) && errno != ENOENT)
        return error_from_errno(error, "cannot list the files in %s", root.data);
    *any_damaged = loading.any_damaged;
    return true;
}
