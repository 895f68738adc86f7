/* What `mayfly doctor` asks: whether an image's files are sound, and what a monitor is really jailed by. */
#include "common/error.h"
#include "template.h"

#include <linux/landlock.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool mayfly_image_verify(const struct mayfly_pool_options *options, struct mayfly_error *error)
{
    struct mayfly_pool_options named = *options;
    if (!named.image)
        named.image = "python";
    struct opened_image *image =
        template_open(&named, &(struct template_recipe){.suffix = ""}, BLOB_ALWAYS, error);
    image_drop(image);
    return image;
}

static long status_field(const char *status, const char *name)
{
    const char *line = strstr(status, name);
    return line ? strtol(line + strlen(name), NULL, 10) : -1;
}

/* A jailed process hides its namespaces from an ordinary user, but not its table of mounts. */
static bool has_own_mounts(int pid)
{
    char path[PATH_MAX], theirs[4096], ours[sizeof theirs];
    memset(theirs, 0, sizeof theirs);
    memset(ours, 0, sizeof ours);
    path_format(path, "/proc/%d/mountinfo", pid);
    files_read_text(path, theirs, sizeof theirs);
    files_read_text("/proc/self/mountinfo", ours, sizeof ours);
    return memcmp(theirs, ours, sizeof ours) != 0;
}

static bool read_jail(int pid, struct mayfly_jail *jail, struct mayfly_error *error)
{
    char path[PATH_MAX], text[16384];
    path_format(path, "/proc/%d/status", pid);
    if (files_read_text(path, text, sizeof text) < 0)
        return error_from_errno(error, "cannot read %s", path);
    long landlock = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    *jail = (struct mayfly_jail){.user_id = status_field(text, "\nUid:"),
                                 .seccomp = status_field(text, "\nSeccomp:") == 2,
                                 .no_new_privileges = status_field(text, "\nNoNewPrivs:") == 1,
                                 .landlock_version = landlock > 0 ? landlock : 0,
                                 .namespaces = has_own_mounts(pid)};
    path_format(path, "/proc/%d/cgroup", pid);
    jail->cgroup = files_read_text(path, text, sizeof text) > 0 && strstr(text, "/mayfly-vmm-");
    return true;
}

bool mayfly_pool_inspect_jail(struct mayfly_pool *pool, struct mayfly_jail *jail, struct mayfly_error *error)
{
    struct mayfly_vm *vm = mayfly_vm_acquire(pool, &(struct mayfly_limits){0}, MAYFLY_UNTIL_RELEASE, error);
    if (!vm)
        return false;
    mayfly_vm_set_alarm(vm, 0, 10); /* a monitor answers only from inside its jail */
    struct mayfly_event event = {.detail = ""};
    while (mayfly_vm_next_event(vm, &event, -1) && event.type != MAYFLY_EVENT_USAGE)
        continue;
    bool ok = event.type == MAYFLY_EVENT_USAGE
                  ? read_jail(mayfly_vm_pid(vm), jail, error)
                  : mayfly_fail(error, MAYFLY_ERROR_INTERNAL, "a VM did not start: %s", event.detail);
    mayfly_vm_release(vm);
    return ok;
}
