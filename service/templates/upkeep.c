/* Removes what belongs to a deleted template, and looks after templates as the server starts and stops. */
#include "common/fields.h"
#include "service/jobs/image_tool.h"
#include "service/jobs/pools.h"
#include "service/runtime/work.h"
#include "service/sandboxes/store.h"
#include "service/templates/records.h"

#include <string.h>

#define POLL_S 0.01

static unsigned removal_count;
static bool is_closing;

bool templates_are_closing(void)
{
    return is_closing;
}

static void stop_builds(const struct template *template, const char *why)
{
    struct build *build;
    TAILQ_FOREACH (build, &template->builds, link) {
        if (build->fiber) {
            build_fail(build, "%s", why);
            fiber_cancel(build->fiber);
        }
    }
}

static bool is_building(const struct template *template)
{
    const struct build *build;
    TAILQ_FOREACH (build, &template->builds, link)
        if (build->fiber)
            return true;
    return false;
}

static void remove_images(const char *id)
{
    SCOPED(buffer_free) struct buffer order = {0};
    buffer_printf(&order, "{\"template\":\"%s\"}", id);
    struct image_tool tool = {0};
    struct mayfly_error error;
    if (!image_tool_start(&tool, (const char *[]){"template", "forget", NULL}, buffer_bytes(&order), &error))
        report("%s", error.message);
    while (image_tool_read(&tool))
        buffer_clear(&tool.output);
    if (image_tool_end(&tool))
        records_remove_folder(id);
}

/* Asking for an image that has gone is what closes its pool. */
static void ask_for_image(void *image)
{
    pools_get(image, &(struct mayfly_error){0});
}

static void remove_template(void *argument)
{
    struct template *template = argument;
    while (is_building(template))
        fiber_sleep(clock_now_s() + POLL_S);
    uploads_sweep();
    const struct build *build;
    TAILQ_FOREACH (build, &template->builds, link) {
        SCOPED(sandbox_drop) struct sandbox *snapshot = snapshot_find(NULL, build->snapshot_id);
        if (snapshot)
            sandbox_kill(snapshot);
    }
    store_collect();
    remove_images(template->id);
    TAILQ_FOREACH (build, &template->builds, link) {
        SCOPED(document_free) yyjson_doc *outcome = value_revive(build->outcome);
        SCOPED(pools_leave) struct pools_use use;
        pools_enter(&use);
        work_run(ask_for_image, (void *)json_get_text(yyjson_doc_get_root(outcome), "image"));
    }
    template_free(template);
    removal_count--;
}

static void start_removal(void (*function)(void *), void *argument)
{
    allocated(fiber_start(function, argument));
    removal_count++;
}

bool template_remove(struct template *template, struct mayfly_error *error)
{
    if (!tombstone_add(template->id, "", shared_clock_s(0), error) || !records_remove(template, error))
        return false;
    TAILQ_REMOVE(&templates, template, link);
    template->is_deleted = true;
    stop_builds(template, "the template was deleted");
    start_removal(remove_template, template);
    return true;
}

bool template_delete(const struct owner *caller, const char *name, struct mayfly_error *error)
{
    FIBER_LOCKED(&templates_lock);
    struct template *template = template_find(caller, name, error);
    /* Nodes that were apart may each have made one of the name, and none must take this one's place. */
    for (struct template *older = template ? TAILQ_NEXT(template, link) : NULL, *next; older; older = next) {
        next = TAILQ_NEXT(older, link);
        if (older->owner == template->owner && strcasecmp(older->name, name) == 0 &&
            !template_remove(older, error))
            return false;
    }
    return template && template_remove(template, error);
}

static void remove_snapshot(void *argument)
{
    SCOPED(sandbox_drop) struct sandbox *snapshot = argument;
    sandbox_kill(snapshot);
    removal_count--;
}

static bool is_of_a_ready_build(const struct sandbox *snapshot)
{
    const struct template *template =
        template_find(NULL, snapshot->made_from + strlen(TEMPLATE_IMAGE_PREFIX), &(struct mayfly_error){0});
    for (const struct build *build = template ? TAILQ_FIRST(&template->builds) : NULL; build;
         build = TAILQ_NEXT(build, link))
        if (build->state == BUILD_READY && strcmp(build->snapshot_id, snapshot->id) == 0)
            return true;
    return false;
}

bool templates_open(const char *state_directory, struct mayfly_error *error)
{
    SCOPED(string_list_free_all) struct string_list deleted = {0};
    bool any_damaged;
    if (!records_open(state_directory, &deleted, &any_damaged, error))
        return false;
    for (size_t i = 0; i < deleted.count; i++) {
        struct template *template = template_new(&owner_default);
        memcpy(template->id, deleted.items[i], TOKEN_SIZE);
        start_removal(remove_template, template);
    }
    struct sandbox *snapshot;
    TAILQ_FOREACH (snapshot, &sandboxes, link)
        if (!any_damaged && snapshot_is_of_a_template(snapshot) && !is_of_a_ready_build(snapshot))
            start_removal(remove_snapshot, sandbox_hold(snapshot));
    return true;
}

void templates_shut_down(void)
{
    is_closing = true;
    for (bool is_busy = true; is_busy; fiber_sleep(clock_now_s() + POLL_S)) {
        const struct template *template;
        is_busy = removal_count;
        TAILQ_FOREACH (template, &templates, link) {
            stop_builds(template, BUILD_INTERRUPTED);
            is_busy |= is_building(template);
        }
    }
    /* Creating a sandbox counts, but writes nothing. */
    FIBER_LOCKED(&templates_lock);
    struct template *template;
    TAILQ_FOREACH (template, &templates, link)
        if (template->spawn_count)
            records_write(template, &(struct mayfly_error){0});
}
