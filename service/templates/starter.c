/* What a client's name for a template stands for. */
#include "common/fields.h"
#include "service/runtime/settings.h"
#include "service/templates/template.h"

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
    SCOPED(document_free) yyjson_doc *outcome = value_revive(build->outcome);
    starter->build = build;
    sandbox_set(&starter->image, json_get_text(yyjson_doc_get_root(outcome), "image"));
    sandbox_drop(&starter->snapshot);
    if (build->snapshot_id[0] ? !!(starter->snapshot = snapshot_find(NULL, build->snapshot_id))
                              : mayfly_image_revision(starter->image))
        return true;
    return mayfly_fail(error, MAYFLY_ERROR_DAMAGED,
                       "the %s of template '%s' has been removed: build it again",
                       build->snapshot_id[0] ? "snapshot" : "image", build->template->name);
}

bool starter_find(struct starter *starter, const struct owner *caller, const char *name,
                  struct mayfly_error *error)
{
    struct mayfly_error absence;
    struct build *build = build_resolve(caller, name, &absence);
    const char *assumed = assumed_image(name);
    starter->snapshot = assumed ? NULL : snapshot_find(caller, name);
    /* If a build and a snapshot have one name, it means the newer, as it does among snapshots. */
    if (build && !(starter->snapshot && starter->snapshot->saved_s > build->finished_s))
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
