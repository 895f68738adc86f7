/*
 * Starts, pauses, resumes and ends sandboxes. A resumed sandbox keeps its last save on disk until the next
 * one is complete, so whatever is lost, the VM or the server, there is a whole state to go back to.
 */
#include "common/fields.h"
#include "common/template_images.h"
#include "service/accounting/admission.h"
#include "service/jobs/pools.h"
#include "service/runtime/settings.h"
#include "service/runtime/work.h"
#include "service/sandboxes/call.h"
#include "service/sandboxes/proxying.h"
#include "service/sandboxes/quota.h"
#include "service/sandboxes/record.h"
#include "service/sandboxes/store.h"
#include "service/secrets/header_rules.h"
#include "service/secrets/proxy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    HOST_RESERVE_MIB = 128
};

static unsigned live_count;

unsigned sandboxes_live(void)
{
    return live_count;
}

static void count_live(const struct sandbox *sandbox, int change)
{
    live_count += change;
    sandbox->owner->uses[USE_SANDBOXES] += change;
}

/* A connection is logged with the next execution that ends. Those left when the VM goes get a line of their
 * own. */
static void audit_last_connections(struct sandbox *sandbox)
{
    if (!egress_has_destinations(sandbox->egress))
        return;
    struct caller nobody = {.owner = sandbox->owner};
    struct execution execution;
    caller_identify(&nobody, NULL, NULL);
    execution_begin(&execution, &nobody,
                    (struct execution_subject){EXECUTION_BACKGROUND, sandbox->image, bytes_of_string(""),
                                               sandbox->id, sandbox->metadata});
    execution_end(&execution, EXECUTION_CANCELLED, NULL, sandbox->egress);
}

static void close_network(struct sandbox *sandbox)
{
    egress_close(sandbox->egress);
    proxy_close(sandbox->proxy);
    sandbox->egress = NULL;
    sandbox->proxy = NULL;
}

static void release_vm(struct sandbox *sandbox, const char *why)
{
    calls_detach(sandbox, why);
    audit_last_connections(sandbox);
    close_network(sandbox);
    count_live(sandbox, -1);
}

void sandbox_kill_locked(struct sandbox *sandbox)
{
    if (sandbox->vm)
        release_vm(sandbox, "was killed");
    sandbox->state = SANDBOX_GONE;
    sandbox_unlist(sandbox);
    if (sandbox->save_id[0] || sandbox->damage)
        store_remove(sandbox);
}

static void lock(struct sandbox *sandbox)
{
    while (sandbox->locked)
        fiber_wait(&sandbox->changed, FIBER_NEVER);
    sandbox->locked = true;
    calls_await_return(sandbox);
    if (!sandbox->lost)
        return;
    if (!sandbox->save_id[0]) {
        sandbox_kill_locked(sandbox);
        return;
    }
    release_vm(sandbox, "stopped");
    sandbox->state = SANDBOX_PAUSED;
    sandbox->rolled_back = true;
    sandbox->lost_s = clock_epoch_s();
}

struct sandbox *sandbox_locked(struct sandbox *sandbox)
{
    lock(sandbox);
    return sandbox;
}

void sandbox_unlock(struct sandbox **sandbox)
{
    (*sandbox)->locked = false;
    sandbox_schedule(*sandbox);
    fiber_broadcast(&(*sandbox)->changed);
}

bool sandbox_check_usable(const struct sandbox *sandbox, struct mayfly_error *error)
{
    if (sandbox->state == SANDBOX_GONE)
        return mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND, "the sandbox was not found");
    return !sandbox->damage || mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "%s", sandbox->damage);
}

/* A sandbox that was lost goes back to its last save only when a client asks for that, by connecting. */
bool sandbox_check_current(const struct sandbox *sandbox, struct mayfly_error *error)
{
    return sandbox->state != SANDBOX_PAUSED || !sandbox->rolled_back ||
           mayfly_fail(
               error, SERVE_ERROR_NOT_RUNNING,
               "the sandbox was not found running: it was lost, and connecting to it resumes its last pause");
}

static struct egress *open_egress(struct owner *owner, const char *network, bool drop_outsiders,
                                  struct mayfly_error *error)
{
    SCOPED(document_free) yyjson_doc *document = value_revive(network);
    yyjson_val *rules = yyjson_doc_get_root(document);
    return egress_open((struct egress_rules){json_get(rules, "allow"), json_get(rules, "deny"),
                                             yyjson_get_bool(json_get(rules, "allow_others")), drop_outsiders,
                                             owner},
                       error);
}

struct boot {
    const struct owner *owner;
    const char *image;
    const char *path; /* of a saved VM, or NULL */
    struct mayfly_limits limits;
    struct mayfly_error *error;
    struct mayfly_pool *pool;
    struct mayfly_vm *vm;
};

static void boot_on_thread(void *argument)
{
    struct boot *boot = argument;
    if (boot->path)
        boot->vm = mayfly_vm_restore(boot->path, &boot->limits, boot->error);
    else if ((boot->pool = pools_get_for_cells(boot->owner, boot->image, boot->error)))
        boot->vm = mayfly_vm_acquire(boot->pool, &boot->limits, MAYFLY_UNTIL_RELEASE, boot->error);
}

static bool check_room(const struct owner *owner, struct mayfly_error *error)
{
    if (owner_held(owner, USE_SANDBOXES) >= owner->grant.max_sandboxes)
        return mayfly_fail(error, SERVE_ERROR_TOO_MANY,
                           "this key may have %" PRIu64 " sandboxes running, which is its max_sandboxes: "
                           "kill or pause one",
                           owner->grant.max_sandboxes);
    if (live_count >= settings.max_sandboxes)
        return mayfly_fail(error, SERVE_ERROR_TOO_MANY,
                           "%" PRIu64 " sandboxes are running, which is this server's --max-sandboxes: "
                           "kill or pause one",
                           settings.max_sandboxes);
    return admission_has_memory(HOST_RESERVE_MIB) ||
           mayfly_fail(error, MAYFLY_ERROR_EXHAUSTED,
                       "the host has too little memory left for another sandbox");
}

/* Gives the sandbox a VM: the last save of `saved`, which may be itself, or a clean one if that is NULL. */
static bool boot_vm(struct sandbox *sandbox, const struct sandbox *saved, struct mayfly_error *error)
{
    /* Rules that were stored must not lock a sandbox away when the operator's list has shrunk. */
    if (!check_room(owner_holder(sandbox->owner), error) ||
        !(sandbox->egress = open_egress(sandbox->owner, sandbox->network, saved == sandbox, error)))
        return false;
    if (!proxying_divert(sandbox, sandbox->egress, sandbox->header_rules, error)) {
        close_network(sandbox);
        return false;
    }
    SCOPED(buffer_free) struct buffer path = {0};
    if (saved)
        store_vm_path(&path, saved->id, saved->save_id);
    struct boot boot = {.owner = sandbox->owner,
                        .image = sandbox->image,
                        .path = path.data,
                        .limits = sandbox->limits,
                        .error = error};
    boot.limits.network = egress_network(sandbox->egress);

    SCOPED(pools_leave) struct pools_use use;
    pools_enter(&use);
    double began_s = clock_now_s();
    count_live(sandbox, 1);
    work_run(boot_on_thread, &boot);
    if (!boot.vm) {
        count_live(sandbox, -1);
        close_network(sandbox);
        if (saved && saved->state != SANDBOX_GONE && error->kind == MAYFLY_ERROR_NOT_FOUND)
            error->kind = MAYFLY_ERROR_DAMAGED; /* the sandbox exists; one of its files does not */
        return false;
    }
    histogram_add(&metrics.sandbox_steps[saved ? SANDBOX_STEP_RESTORE : SANDBOX_STEP_CREATE],
                  clock_now_s() - began_s);

    sandbox->vm = boot.vm;
    sandbox_set(&sandbox->home, mayfly_vm_home(boot.vm));
    sandbox->state = SANDBOX_RUNNING;
    sandbox->running_since_s = sandbox->last_used_s = clock_epoch_s();
    if (saved) {
        record_restore_processes(sandbox, saved);
    } else {
        /* On an image with no runner the context has no process, and each cell fails to start one. */
        bool has_runner = mayfly_vm_check_runner(sandbox->vm, &(struct mayfly_error){0});
        context_add(sandbox, DEFAULT_CONTEXT, SANDBOX_HOME)->process = has_runner ? MAYFLY_MAIN : 0;
        mayfly_vm_close_input(sandbox->vm, MAYFLY_MAIN);
        /* There may be hundreds of templates, each used a few times. */
        if (!image_is_of_a_template(sandbox->image))
            pools_refill(boot.pool, &use);
    }
    if (sandbox->proxy && sandbox->authority[0])
        proxy_set_authority(sandbox->proxy, sandbox->authority);
    calls_attach(sandbox);
    return true;
}

static void set_end(struct sandbox *sandbox, double end_s)
{
    double latest_s = sandbox->running_since_s + settings.max_life_s;
    sandbox->end_s = end_s < latest_s ? end_s : latest_s;
}

bool sandbox_start(struct sandbox *sandbox, struct sandbox *snapshot, struct mayfly_error *error)
{
    if (sandbox->auto_pause && !store_check_open(error))
        return false;
    SCOPED(sandbox_unlock) struct sandbox *locked = sandbox_locked(sandbox);
    if (!sandbox->limits.timeout_s && !sandbox->limits.wall_timeout_s)
        sandbox->has_usual_time = true;
    settings_complete_limits(&locked->limits);
    /* Listed from the start, so that a shutdown, or a repeat of the request, finds it. */
    sandbox_list(sandbox);
    if ((!snapshot || sandbox_check_usable(snapshot, error)) && boot_vm(sandbox, snapshot, error)) {
        set_end(sandbox, clock_epoch_s() + sandbox->timeout_s);
        if (proxying_establish(sandbox, error))
            return true;
    }
    sandbox_kill_locked(sandbox);
    return false;
}

/* A shutdown is never refused, because the sandbox could not go on running. */
static bool count_save(struct sandbox *sandbox, const char *save_id, enum pause_reason reason,
                       struct mayfly_error *error)
{
    uint64_t size = store_save_size(sandbox->id, save_id);
    bool fits = reason == PAUSE_SHUTDOWN || quota_check(sandbox, size, error);
    sandbox->refused_bytes = fits ? 0 : size;
    if (fits)
        quota_count(sandbox, size);
    return fits;
}

static bool save_and_record(struct sandbox *sandbox, enum pause_reason reason, struct mayfly_error *error)
{
    /* The record is written from a copy, so that a failure leaves the sandbox as it was. */
    struct sandbox saved = *sandbox;
    token_make(saved.save_id);
    SCOPED(buffer_free) struct buffer path = {0};
    store_vm_path(&path, sandbox->id, saved.save_id);
    if (!calls_freeze_and_save(sandbox, path.data, error) ||
        !count_save(sandbox, saved.save_id, reason, error)) {
        store_remove_save(sandbox->id, saved.save_id);
        return false;
    }
    saved.processes = record_list_processes(sandbox);
    saved.saved_s = clock_epoch_s();
    saved.pause_reason = reason;
    if (!store_write_record(&saved, error)) {
        store_remove_save(sandbox->id, saved.save_id);
        quota_count(sandbox, saved.saved_bytes);
        free(saved.processes);
        return false;
    }
    if (sandbox->save_id[0])
        store_remove_save(sandbox->id, sandbox->save_id);
    memcpy(sandbox->save_id, saved.save_id, TOKEN_SIZE);
    free(sandbox->processes);
    sandbox->processes = saved.processes;
    sandbox->saved_s = saved.saved_s;
    sandbox->pause_reason = reason;
    return true;
}

bool sandbox_pause_locked(struct sandbox *sandbox, enum pause_reason reason, struct mayfly_error *error)
{
    if (!sandbox_check_usable(sandbox, error) || !sandbox_check_current(sandbox, error) ||
        !store_check_open(error))
        return false;
    if (sandbox->state == SANDBOX_PAUSED) {
        if (reason != PAUSE_ASKED || sandbox->pause_reason == PAUSE_ASKED)
            return mayfly_fail(error, SERVE_ERROR_CONFLICT, "the sandbox is paused already");
        struct sandbox changed = *sandbox;
        changed.pause_reason = PAUSE_ASKED;
        if (!store_write_record(&changed, error))
            return false;
        sandbox->pause_reason = PAUSE_ASKED;
        return true;
    }
    if (reason != PAUSE_SHUTDOWN && !quota_check(sandbox, 1, error))
        return false;
    if (!save_and_record(sandbox, reason, error)) {
        calls_thaw(sandbox);
        return false;
    }
    release_vm(sandbox, "was paused");
    sandbox->state = SANDBOX_PAUSED;
    sandbox->rolled_back = false;
    return true;
}

bool sandbox_pause(struct sandbox *sandbox, enum pause_reason reason, struct mayfly_error *error)
{
    SCOPED(sandbox_unlock) struct sandbox *locked = sandbox_locked(sandbox);
    return sandbox_pause_locked(locked, reason, error);
}

static bool resume(struct sandbox *sandbox, struct mayfly_error *error)
{
    if (!boot_vm(sandbox, sandbox, error))
        return false;
    double now_s = clock_epoch_s();
    if (sandbox->pause_reason == PAUSE_IDLE && sandbox->end_s > now_s)
        set_end(sandbox, sandbox->end_s);
    else
        set_end(sandbox, now_s + sandbox->timeout_s);
    store_mark_resumed(sandbox);
    return true;
}

/* Header rules that came while it was paused may not work. It stays running, so that it can be mended. */
static bool complete_rules(struct sandbox *sandbox, struct mayfly_error *error)
{
    struct mayfly_error cause;
    return strcmp(sandbox->header_rules, HEADER_RULES_NONE) == 0 || proxying_establish(sandbox, &cause) ||
           mayfly_fail(error, cause.kind, "the sandbox was resumed, but mend this or clear its rules: %s",
                       cause.message);
}

bool sandbox_wake(struct sandbox *sandbox, struct mayfly_error *error)
{
    if (sandbox->state == SANDBOX_GONE)
        return mayfly_fail(error, SERVE_ERROR_NOT_RUNNING, "the sandbox was not found");
    if (!sandbox_check_usable(sandbox, error))
        return false;
    if (sandbox->state == SANDBOX_RUNNING)
        return true;
    if (!sandbox_check_current(sandbox, error))
        return false;
    if (sandbox->pause_reason == PAUSE_ASKED && !sandbox->auto_resume)
        return mayfly_fail(
            error, SERVE_ERROR_NOT_RUNNING,
            "the sandbox was not found running: it is paused, and connecting to it resumes it");
    return resume(sandbox, error) && complete_rules(sandbox, error);
}

bool sandbox_connect(struct sandbox *sandbox, double timeout_s, bool *resumed, struct mayfly_error *error)
{
    SCOPED(sandbox_unlock) struct sandbox *locked = sandbox_locked(sandbox);
    *resumed = locked->state == SANDBOX_PAUSED;
    if (!sandbox_check_usable(sandbox, error) || (*resumed && !resume(sandbox, error)))
        return false;
    double end_s = clock_epoch_s() + timeout_s;
    if (end_s > sandbox->end_s || (*resumed && sandbox->pause_reason == PAUSE_ASKED))
        set_end(sandbox, end_s);
    sandbox->last_used_s = clock_epoch_s();
    return complete_rules(sandbox, error);
}

/* After a change of settings: a sandbox that has a record keeps it current. */
static bool update_record(const struct sandbox *sandbox, struct mayfly_error *error)
{
    return !sandbox->save_id[0] || store_write_record(sandbox, error);
}

bool sandbox_set_timeout(struct sandbox *sandbox, double timeout_s, struct mayfly_error *error)
{
    SCOPED(sandbox_unlock) struct sandbox *locked = sandbox_locked(sandbox);
    if (!sandbox_check_usable(locked, error) || !sandbox_wake(sandbox, error))
        return false;
    sandbox->timeout_s = timeout_s;
    set_end(sandbox, clock_epoch_s() + timeout_s);
    return true;
}

bool sandbox_set_retention(struct sandbox *sandbox, double retention_s, struct mayfly_error *error)
{
    SCOPED(sandbox_unlock) struct sandbox *locked = sandbox_locked(sandbox);
    struct sandbox changed = *locked;
    changed.retention_s = retention_s;
    if (!sandbox_check_usable(sandbox, error) || !update_record(&changed, error))
        return false;
    sandbox->retention_s = retention_s;
    return true;
}

bool sandbox_set_network(struct sandbox *sandbox, const char *network, const char *header_rules,
                         struct mayfly_error *error)
{
    SCOPED(sandbox_unlock) struct sandbox *locked = sandbox_locked(sandbox);
    struct egress *egress =
        sandbox_check_usable(locked, error) ? open_egress(sandbox->owner, network, false, error) : NULL;
    bool accepted = egress;
    if (accepted && sandbox->vm && strcmp(header_rules, HEADER_RULES_NONE) != 0)
        accepted =
            proxying_divert(sandbox, egress, header_rules, error) && proxying_establish(sandbox, error);
    struct sandbox changed = *sandbox;
    changed.network = (char *)network;
    changed.header_rules = (char *)header_rules;
    accepted = accepted && update_record(&changed, error);
    if (accepted) {
        sandbox_set(&sandbox->network, network);
        sandbox_set(&sandbox->header_rules, header_rules);
    }
    if (accepted && sandbox->vm) {
        calls_await_return(sandbox);
        struct egress *old = sandbox->egress;
        if (sandbox->proxy)
            proxy_set_rules(sandbox->proxy, header_rules);
        mayfly_vm_set_network(sandbox->vm, egress_network(egress));
        calls_flush(sandbox);
        egress_move_destinations(egress, old);
        sandbox->egress = egress;
        egress = old;
    }
    egress_close(egress);
    return accepted;
}

bool sandbox_kill(struct sandbox *sandbox)
{
    SCOPED(sandbox_unlock) struct sandbox *locked = sandbox_locked(sandbox);
    if (locked->state == SANDBOX_GONE)
        return false;
    sandbox_kill_locked(sandbox);
    return true;
}
