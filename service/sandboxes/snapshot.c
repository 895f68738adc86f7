/*
 * The snapshots that clients take: saved VMs that outlive their sandbox. To fork is to take one, start copies
 * from it and delete it.
 */
#include "common/template_images.h"
#include "service/sandboxes/call.h"
#include "service/sandboxes/quota.h"
#include "service/sandboxes/record.h"
#include "service/sandboxes/store.h"

#include <stdlib.h>
#include <string.h>

bool snapshot_is_of_a_template(const struct sandbox *snapshot)
{
    return snapshot->is_snapshot && image_is_of_a_template(snapshot->made_from);
}

struct sandbox *sandbox_new_like(const struct sandbox *model)
{
    struct sandbox *copy = sandbox_new(model->owner);
    sandbox_set(&copy->made_from, model->made_from);
    sandbox_set(&copy->image, model->image);
    sandbox_set(&copy->metadata, model->metadata);
    sandbox_set(&copy->environment, model->environment);
    sandbox_set(&copy->network, model->network);
    sandbox_set(&copy->header_rules, model->header_rules);
    sandbox_set(&copy->directory, model->directory);
    copy->asked_cores = model->asked_cores;
    copy->ports = model->ports;
    copy->limits = model->limits;
    copy->has_usual_time = model->has_usual_time;
    copy->timeout_s = model->timeout_s;
    copy->retention_s = model->retention_s;
    copy->auto_pause = model->auto_pause;
    copy->auto_resume = model->auto_resume;
    return copy;
}

static bool capture(struct sandbox *snapshot, struct sandbox *source, struct mayfly_error *error)
{
    if (source->state == SANDBOX_PAUSED) {
        sandbox_set(&snapshot->processes, source->processes);
        snapshot->saved_s = source->saved_s;
        return store_link_save(source, snapshot, error);
    }
    SCOPED(buffer_free) struct buffer path = {0};
    store_vm_path(&path, snapshot->id, snapshot->save_id);
    bool saved = calls_freeze_and_save(source, path.data, error);
    free(snapshot->processes);
    snapshot->processes = record_list_processes(source);
    snapshot->saved_s = clock_epoch_s();
    calls_thaw(source);
    return saved;
}

bool snapshot_keep(struct sandbox *snapshot, struct mayfly_error *error)
{
    uint64_t size = store_save_size(snapshot->id, snapshot->save_id);
    if (!quota_check(snapshot, size, error))
        return false;
    quota_count(snapshot, size);
    return store_write_record(snapshot, error);
}

struct sandbox *snapshot_take(struct sandbox *source, const char *name, bool temporary,
                              struct mayfly_error *error)
{
    SCOPED(sandbox_unlock) struct sandbox *locked = sandbox_locked(source);
    if (!sandbox_check_usable(locked, error) || !sandbox_check_current(source, error) ||
        !store_check_open(error))
        return NULL;
    struct sandbox *snapshot = sandbox_new_like(source);
    snapshot->is_snapshot = true;
    snapshot->temporary = temporary;
    snapshot->state = SANDBOX_PAUSED;
    sandbox_set(&snapshot->name, name);
    sandbox_set(&snapshot->made_from, source->id);
    token_make(snapshot->save_id);

    if ((!temporary && !quota_check(snapshot, 1, error)) || !capture(snapshot, source, error) ||
        (!temporary && !snapshot_keep(snapshot, error))) {
        store_remove(snapshot);
        sandbox_drop(&snapshot);
    } else if (!temporary) {
        sandbox_list(snapshot);
    }
    return snapshot;
}
