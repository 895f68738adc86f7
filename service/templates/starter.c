/* What a client's name for a template stands for. */
#include "common/fields.h"
#include "service/runtime/errors.h"
#include "service/runtime/settings.h"
#include "service/templates/sharing.h"

#include <stdlib.h>
#include <string.h>

static void ignore_language(void *context, const char *entry)
{
    (void)context, (void)entry;
}

static bool check_image(const char *image, struct mayfly_error *error)
{
    return settings_check_image(image, error) && mayfly_image_languages(image, ignore_language, NULL, error);
}

/* The image behind one of the two names that E2B's clients assume, or NULL. */
static const char *assumed_image(const char *name)
{
    const char *usual = settings.defaults.pool.image;
    if (strcmp(name, "base") == 0)
        return usual;
    if (strcmp(name, "code-interpreter-v1") != 0)
        return NULL;
    /* An operator who has chosen an image means it. */
    bool has_dev = strcmp(usual, "python") == 0 && check_image("dev", &(struct mayfly_error){0});
    return has_dev ? "dev" : settings_image_with_packages();
}

static bool take_build(struct starter *starter, struct build *build, struct mayfly_error *error)
{
    SCOPED(document_free) yyjson_doc *document = value_revive(build->outcome);
    yyjson_val *outcome = yyjson_doc_get_root(document);
    starter->build = build;
    sandbox_set(&starter->image, json_get_text(outcome, "image"));
    sandbox_drop(&starter->snapshot);
    starter->snapshot = snapshot_find(NULL, build->snapshot_id);
    starter->lacks_start = !starter->snapshot && yyjson_obj_size(json_get(outcome, "start"));
    starter->lacks_image = (node_name() || !starter->snapshot) && !mayfly_image_revision(starter->image);
    if (node_name() || (build->snapshot_id[0] ? !!starter->snapshot : !starter->lacks_image))
        return true;
    return mayfly_fail(error, MAYFLY_ERROR_DAMAGED,
                       "the %s of template '%s' has been removed: build it again",
                       build->snapshot_id[0] ? "snapshot" : "image", build->template->name);
}

const char *starter_node(const struct owner *caller, const char *name)
{
    struct snapshot_place place;
    if (!snapshot_names_find(caller, name, &place) || strcmp(place.node, node_name()) == 0 ||
        assumed_image(name))
        return NULL;
    const struct build *build = build_resolve(caller, name, &(struct mayfly_error){0});
    return build && build->finished_s >= place.taken_s ? NULL : place.node;
}

bool starter_is_plain_image(const struct owner *caller, const char *name)
{
    struct mayfly_error unused;
    return !template_find(caller, name, &unused) &&
           (assumed_image(name) ||
            (!snapshot_names_find(caller, name, &(struct snapshot_place){0}) && check_image(name, &unused)));
}

bool starter_look_up(struct starter *starter, const struct owner *caller, const char *name,
                     struct mayfly_error *error)
{
    if (starter_node(caller, name))
        return mayfly_fail(error, SERVE_ERROR_NODE_DOWN, "the snapshot %.128s is on the node %s: try again",
                           name, starter_node(caller, name));
    struct mayfly_error absence;
    struct build *build = build_resolve(caller, name, &absence);
    const char *assumed = assumed_image(name);
    struct snapshot_place place;
    bool is_listed = snapshot_names_find(caller, name, &place);
    starter->snapshot = assumed ? NULL : snapshot_find(caller, is_listed ? place.id : name);
    /* If a build and a snapshot have one name, it means the newer, as it does among snapshots. */
    if (build &&
        !(starter->snapshot && (is_listed ? place.taken_s : starter->snapshot->saved_s) > build->finished_s))
        return take_build(starter, build, error);
    sandbox_set(&starter->image, starter->snapshot ? starter->snapshot->image : assumed ?: name);
    if (starter->snapshot || assumed || check_image(name, error))
        return true;
    if (template_find(caller, name, &(struct mayfly_error){0}))
        *error = absence;
    return false;
}

void starter_free(struct starter *starter)
{
    free(starter->image);
    sandbox_drop(&starter->snapshot);
    *starter = (struct starter){0};
}

void build_equip(const struct build *build, struct sandbox *sandbox)
{
    SCOPED(document_free) yyjson_doc *outcome = value_revive(build->outcome);
    const char *directory = json_get_c_string(json_get(yyjson_doc_get_root(outcome), "workdir"));
    sandbox_set(&sandbox->directory, directory && directory[0] ? directory : "~");
    sandbox_set(&sandbox->made_from, build->template->id);
    sandbox->asked_cores = build->asked_cores;
    sandbox->limits.memory_mib = build->memory_mib;
    sandbox->limits.disk_mib = build->disk_mib;
}
