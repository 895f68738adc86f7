/* The list of sandboxes, and each one's lists of contexts and commands. */
#include "service/sandboxes/history.h"

#include "common/report.h"
#include "service/runtime/node.h"
#include "service/secrets/header_rules.h"

#include <event2/event.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct sandbox_list sandboxes = TAILQ_HEAD_INITIALIZER(sandboxes);
static void *by_id; /* a tsearch tree of the ids, each of which is at the start of its sandbox */

static int compare_ids(const void *first, const void *second)
{
    return strcmp(first, second);
}

void sandbox_set(char **field, const char *value)
{
    char *copy = allocated(strdup(value));
    free(*field);
    *field = copy;
}

/* Clients are told these times in milliseconds, and list by them, so no two sandboxes share one. */
static double creation_time_s(void)
{
    static int64_t last_ms;
    int64_t now_ms = (int64_t)(clock_epoch_s() * 1000);
    last_ms =
        now_ms > last_ms || now_ms < last_ms - 1000 ? now_ms : last_ms + 1; /* the clock may be set back */
    return ((double)last_ms + 0.5) / 1000;
}

struct sandbox *sandbox_new(struct owner *owner)
{
    struct sandbox *sandbox = allocated(calloc(1, sizeof *sandbox));
    node_make_id(sandbox->id);
    token_make(sandbox->access_token);
    token_make(sandbox->traffic_token);
    token_make(sandbox->spare_access_token);
    token_make(sandbox->spare_traffic_token);
    sandbox->owner = owner;
    sandbox_set(&sandbox->name, "");
    sandbox_set(&sandbox->made_from, "");
    sandbox_set(&sandbox->image, "");
    sandbox_set(&sandbox->directory, "");
    sandbox_set(&sandbox->metadata, "{}");
    sandbox_set(&sandbox->environment, "{}");
    sandbox_set(&sandbox->network, "{\"allow_others\":true}");
    sandbox_set(&sandbox->header_rules, HEADER_RULES_NONE);
    sandbox_set(&sandbox->authority, "");
    sandbox_set(&sandbox->processes, "{}");
    sandbox->created_s = creation_time_s();
    sandbox->references = 1;
    TAILQ_INIT(&sandbox->calls);
    TAILQ_INIT(&sandbox->contexts);
    TAILQ_INIT(&sandbox->commands);
    return sandbox;
}

void sandbox_list(struct sandbox *sandbox)
{
    struct sandbox *older = TAILQ_LAST(&sandboxes, sandbox_list);
    while (older && older->created_s > sandbox->created_s)
        older = TAILQ_PREV(older, sandbox_list, link);
    if (older)
        TAILQ_INSERT_AFTER(&sandboxes, older, sandbox, link);
    else
        TAILQ_INSERT_HEAD(&sandboxes, sandbox, link);
    allocated(tsearch(sandbox_hold(sandbox)->id, &by_id, compare_ids));
}

void sandbox_unlist(struct sandbox *sandbox)
{
    if (!tdelete(sandbox->id, &by_id, compare_ids))
        return;
    TAILQ_REMOVE(&sandboxes, sandbox, link);
    sandbox->references--; /* the caller holds another */
}

struct sandbox *sandbox_hold(struct sandbox *sandbox)
{
    sandbox->references++;
    return sandbox;
}

void sandbox_drop(struct sandbox **held)
{
    struct sandbox *sandbox = *held;
    *held = NULL;
    if (!sandbox || --sandbox->references)
        return;
    if (sandbox->timer)
        event_free(sandbox->timer);
    history_free(sandbox->history);
    char *strings[] = {sandbox->name,     sandbox->made_from,   sandbox->home,         sandbox->image,
                       sandbox->metadata, sandbox->environment, sandbox->network,      sandbox->processes,
                       sandbox->damage,   sandbox->directory,   sandbox->header_rules, sandbox->authority};
    for (size_t i = 0; i < sizeof strings / sizeof *strings; i++)
        free(strings[i]);
    free(sandbox);
}

static struct sandbox *find_by_id(const struct owner *caller, const char *id)
{
    _Static_assert(offsetof(struct sandbox, id) == 0, "the tree holds ids");
    struct sandbox **node = tfind(id, &by_id, compare_ids);
    return node && (!caller || owner_sees(caller, (*node)->owner)) ? *node : NULL;
}

struct sandbox *sandbox_find(const struct owner *caller, const char *id)
{
    struct sandbox *sandbox = find_by_id(caller, id);
    return sandbox && !sandbox->is_snapshot && !sandbox->temporary ? sandbox_hold(sandbox) : NULL;
}

struct sandbox *snapshot_find(const struct owner *caller, const char *id_or_name)
{
    struct sandbox *found = find_by_id(caller, id_or_name);
    if (found && (found->is_snapshot || found->damage))
        return sandbox_hold(found);
    if (!caller)
        return NULL;
    for (found = TAILQ_LAST(&sandboxes, sandbox_list); found; found = TAILQ_PREV(found, sandbox_list, link))
        if (found->is_snapshot && owner_has(caller, found->owner) && found->name[0] &&
            strcmp(found->name, id_or_name) == 0)
            return sandbox_hold(found);
    return NULL;
}

struct context *context_add(struct sandbox *sandbox, const char *id, const char *directory)
{
    struct context *context = allocated(calloc(1, sizeof *context));
    snprintf(context->id, sizeof context->id, "%s", id);
    strcpy(context->language, DEFAULT_LANGUAGE);
    context->directory = allocated(strdup(directory));
    context->needs_environment = true;
    TAILQ_INSERT_TAIL(&sandbox->contexts, context, link);
    return context;
}

struct context *context_find(struct sandbox *sandbox, const char *id)
{
    struct context *context;
    TAILQ_FOREACH (context, &sandbox->contexts, link)
        if (strcmp(context->id, id) == 0)
            break;
    return context;
}

void context_delete(struct sandbox *sandbox, struct context *context)
{
    TAILQ_REMOVE(&sandbox->contexts, context, link);
    free(context->directory);
    free(context);
}

struct command *command_add(struct sandbox *sandbox, uint32_t process, const char *description)
{
    struct command *command = allocated(calloc(1, sizeof *command));
    command->process = process;
    command->description = allocated(strdup(description));
    TAILQ_INSERT_TAIL(&sandbox->commands, command, link);
    return command;
}

struct command *command_find(struct sandbox *sandbox, uint32_t process)
{
    struct command *command;
    TAILQ_FOREACH (command, &sandbox->commands, link)
        if (command->process == process)
            break;
    return command;
}

enum mayfly_status command_status(const struct command *command, const struct mayfly_event *end)
{
    if (command->timed_out)
        return MAYFLY_TIMEOUT;
    if (command->output_exceeded)
        return MAYFLY_OUTPUT_LIMIT;
    return end->type == MAYFLY_EVENT_SPAWNED ? MAYFLY_ERROR : mayfly_exit_status(end, bytes_of_string(""));
}

void command_delete(struct sandbox *sandbox, struct command *command, int status)
{
    execution_end(&command->execution, status, NULL, sandbox->egress);
    TAILQ_REMOVE(&sandbox->commands, command, link);
    free(command->description);
    free(command->tag);
    free(command);
}
