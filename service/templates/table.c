/* The list of templates, and what their names and tags stand for. */
#include "service/templates/template.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct template_list templates = TAILQ_HEAD_INITIALIZER(templates);
struct fiber_lock templates_lock;

struct template *template_new(struct owner *owner)
{
    struct template *template = allocated(calloc(1, sizeof *template));
    token_make(template->id);
    template->owner = owner;
    template->created_s = template->updated_s = shared_clock_s(0);
    TAILQ_INIT(&template->builds);
    return template;
}

void template_list(struct template *template)
{
    struct template *older;
    TAILQ_FOREACH (older, &templates, link)
        if (older->created_s < template->created_s)
            break;
    if (older)
        TAILQ_INSERT_BEFORE(older, template, link);
    else
        TAILQ_INSERT_TAIL(&templates, template, link);
}

void template_free(struct template *template)
{
    for (struct build *build = TAILQ_FIRST(&template->builds), *next; build; build = next) {
        next = TAILQ_NEXT(build, link);
        build_free(build);
    }
    free(template->tags);
    free(template->spawns);
    free(template->record);
    free(template);
}

uint64_t *template_spawns_on(struct template *template, const char *node)
{
    size_t at = 0;
    while (at < template->spawn_node_count && strcmp(template->spawns[at].node, node) != 0)
        at++;
    if (at == template->spawn_node_count) {
        template->spawns =
            allocated(reallocarray(template->spawns, ++template->spawn_node_count, sizeof *template->spawns));
        snprintf(template->spawns[at].node, NODE_NAME_SIZE, "%s", node);
        template->spawns[at].count = 0;
    }
    return &template->spawns[at].count;
}

uint64_t template_spawn_count(const struct template *template)
{
    uint64_t count = template->spawn_count;
    for (size_t i = 0; i < template->spawn_node_count; i++)
        count += template->spawns[i].count;
    return count;
}

struct build *build_new(struct template *template)
{
    struct build *build = allocated(calloc(1, sizeof *build));
    char hex[TOKEN_SIZE];
    token_make(hex);
    token_write_uuid(hex, build->id);
    sandbox_set(&build->reason, "");
    sandbox_set(&build->step, "base");
    sandbox_set(&build->outcome, "{}");
    snprintf(build->node, sizeof build->node, "%s", node_name() ?: "");
    build->created_s = shared_clock_s(0);
    build->template = template;
    return build;
}

void build_free(struct build *build)
{
    free(build->reason);
    free(build->step);
    free(build->outcome);
    free(build->failure);
    free(build);
}

bool build_is_own(const struct build *build)
{
    return !node_name() || strcmp(build->node, node_name()) == 0;
}

static bool is_uuid(const char *text)
{
    int size = 0;
    (void)sscanf(text, "%*8[0-9a-f]-%*4[0-9a-f]-%*4[0-9a-f]-%*4[0-9a-f]-%*12[0-9a-f]%n", &size);
    return size == UUID_SIZE - 1 && !text[size];
}

bool template_clean_name(char clean[TEMPLATE_NAME_SIZE], struct mayfly_bytes name, bool is_tag,
                         struct mayfly_error *error)
{
    const unsigned char *letters = name.data;
    bool is_sound = name.size && name.size < TEMPLATE_NAME_SIZE;
    for (size_t i = 0; is_sound && i < name.size; i++) {
        is_sound =
            isalnum(letters[i]) || letters[i] == '-' || letters[i] == '_' || (is_tag && letters[i] == '.');
        clean[i] = (char)tolower(letters[i]);
    }
    clean[is_sound ? name.size : 0] = '\0';
    if (!is_sound)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "%s must be 1 to %d letters, digits, %s",
                           is_tag ? "a tag" : "a template's name", TEMPLATE_NAME_SIZE - 1,
                           is_tag ? ". - and _" : "- and _");
    return !is_tag || !is_uuid(clean) ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID, "a tag cannot be a UUID, which would name a build");
}

static bool is_called(const char *name, const char *reference)
{
    size_t size = strcspn(reference, ":");
    return strncasecmp(name, reference, size) == 0 && !name[size];
}

struct template *template_find(const struct owner *caller, const char *reference, struct mayfly_error *error)
{
    struct template *template;
    TAILQ_FOREACH (template, &templates, link)
        if (((!caller || owner_sees(caller, template->owner)) && is_called(template->id, reference)) ||
            (caller && owner_has(caller, template->owner) && is_called(template->name, reference)))
            return template;
    mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND, "template '%.200s' not found", reference);
    return NULL;
}

struct build *build_find(const struct template *template, const char *id)
{
    struct build *build;
    TAILQ_FOREACH (build, &template->builds, link)
        if (strcasecmp(build->id, id) == 0)
            break;
    return build;
}

struct build *build_look_up(const struct owner *caller, const char *template, const char *id,
                            struct mayfly_error *error)
{
    const struct template *found = template_find(caller, template, error);
    struct build *build = found ? build_find(found, id) : NULL;
    if (found && !build)
        mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND, "template '%s' has no build %.64s", found->name, id);
    return build;
}

struct build *tag_target(const struct template *template, const char *tag)
{
    for (size_t i = 0; i < template->tag_count; i++)
        if (template->tags[i].build->state == BUILD_READY && strcasecmp(template->tags[i].name, tag) == 0)
            return template->tags[i].build;
    return NULL;
}

const struct tag *tag_latest(const struct template *template, const char *tag)
{
    for (size_t i = 0; i < template->tag_count; i++)
        if (template->tags[i].build->state != BUILD_WAITING && strcasecmp(template->tags[i].name, tag) == 0)
            return &template->tags[i];
    return NULL;
}

struct build *build_resolve(const struct owner *caller, const char *reference, struct mayfly_error *error)
{
    const struct template *template = template_find(caller, reference, error);
    if (!template)
        return NULL;
    const char *colon = strchr(reference, ':'), *tag = colon ? colon + 1 : DEFAULT_TAG;
    struct build *build = tag_target(template, tag) ?: build_find(template, tag);
    if (build && build->state == BUILD_READY)
        return build;
    if (!build && tag_latest(template, tag))
        build = tag_latest(template, tag)->build;
    /* Harbor knows a build that is not ready yet by the words "does not exist". */
    mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND, "tag '%.128s' does not exist for template '%s'%s", tag,
                template->name,
                !build                         ? ""
                : build->state == BUILD_FAILED ? ": its build failed"
                                               : ": its build has not finished");
    return NULL;
}
