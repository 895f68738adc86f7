/* Identities, and the calls that read and change a task's users and groups. */
#include "task/credentials.h"

#include "task/process.h"

#include <linux/securebits.h>

#define UNCHANGED UINT32_MAX

/* The capabilities that come and go with a file-system user of 0. */
#define FILE_CAPABILITIES                                                                                    \
    (CAPABILITY_BIT(CAP_CHOWN) | CAPABILITY_BIT(CAP_DAC_OVERRIDE) | CAPABILITY_BIT(CAP_DAC_READ_SEARCH) |    \
     CAPABILITY_BIT(CAP_FOWNER) | CAPABILITY_BIT(CAP_FSETID) | CAPABILITY_BIT(CAP_LINUX_IMMUTABLE) |         \
     CAPABILITY_BIT(CAP_MKNOD) | CAPABILITY_BIT(CAP_MAC_OVERRIDE))

/* Each call comes in a pair, whose halves are told apart by the capability that they need. */
enum kind {
    USER = CAP_SETUID,
    GROUP = CAP_SETGID
};

struct identity identity_of_root = {
    .references = 1,
    .effective = CAPABILITIES_ALL,
    .permitted = CAPABILITIES_ALL,
    .bounding = CAPABILITIES_ALL,
};

static bool acts_as_real_user;

void caller_act_as_real_user(bool real)
{
    acts_as_real_user = real;
}

bool caller_can(int capability)
{
    const struct identity *identity = current->identity;
    uint64_t capabilities = identity->effective;
    if (acts_as_real_user && !(identity->secure_bits & SECBIT_NO_SETUID_FIXUP))
        capabilities = identity->user.real ? 0 : identity->permitted;
    return capabilities & CAPABILITY_BIT(capability);
}

uint32_t caller_user_id(void)
{
    return acts_as_real_user ? current->identity->user.real : current->identity->user.file;
}

uint32_t caller_group_id(void)
{
    return acts_as_real_user ? current->identity->group.real : current->identity->group.file;
}

bool caller_has_group(uint32_t group_id)
{
    const struct identity *identity = current->identity;
    for (unsigned i = 0; i < identity->group_count && identity->groups[i] <= group_id; i++)
        if (identity->groups[i] == group_id)
            return true;
    return group_id == caller_group_id();
}

static bool are_all(const struct ids *ids, uint32_t id)
{
    return ids->real == id && ids->effective == id && ids->saved == id;
}

bool caller_may_inspect(const struct process *process)
{
    const struct identity *other = process->identity;
    if (process == current->process || caller_can(CAP_SYS_PTRACE))
        return true;
    return are_all(&other->user, caller_user_id()) && are_all(&other->group, caller_group_id()) &&
           !process->is_private && !(other->permitted & ~current->identity->effective);
}

struct identity *identity_hold(struct identity *identity)
{
    identity->references++;
    return identity;
}

void identity_release(struct identity *identity)
{
    if (identity && !--identity->references)
        heap_free(identity);
}

/* Copies all but the groups, for which it leaves room. */
static struct identity *copy_identity(const struct identity *model, unsigned group_count)
{
    struct identity *identity = heap_allocate(sizeof *identity + group_count * sizeof *identity->groups);
    if (identity) {
        *identity = *model;
        identity->references = 1;
        identity->group_count = group_count;
    }
    return identity;
}

struct identity *identity_draft(void)
{
    const struct identity *old = current->identity;
    struct identity *draft = copy_identity(old, old->group_count);
    if (draft)
        memcpy(draft->groups, old->groups, old->group_count * sizeof *old->groups);
    return draft;
}

void identity_adopt(struct identity *draft)
{
    struct process *process = current->process;
    struct identity *old = current->identity;
    if (draft->user.effective != old->user.effective || draft->group.effective != old->group.effective ||
        draft->user.file != old->user.file || draft->group.file != old->group.file ||
        draft->permitted & ~old->permitted) {
        process->is_private = true;
        process->parent_death_signal = 0;
    }
    current->identity = draft;
    identity_release(old);
    if (current == list_first(&process->tasks, struct task, link)) {
        identity_release(process->identity);
        process->identity = identity_hold(draft);
    }
}

/* Shell's sort. */
static void sort_groups(struct identity *identity)
{
    uint32_t *groups = identity->groups;
    for (unsigned gap = identity->group_count; gap > 1;) {
        gap = gap / 3 + 1;
        for (unsigned next = gap, place; next < identity->group_count; next++) {
            uint32_t group = groups[next];
            for (place = next; place >= gap && groups[place - gap] > group; place -= gap)
                groups[place] = groups[place - gap];
            groups[place] = group;
        }
    }
}

struct identity *identity_create(uint32_t user_id, const uint32_t *groups, unsigned group_count)
{
    struct identity *identity = copy_identity(&identity_of_root, group_count);
    if (!identity)
        return NULL;
    identity->user = (struct ids){user_id, user_id, user_id, user_id};
    identity->group = (struct ids){groups[0], groups[0], groups[0], groups[0]};
    if (user_id)
        identity->effective = identity->permitted = 0;
    memcpy(identity->groups, groups, group_count * sizeof *groups);
    sort_groups(identity);
    return identity;
}

int process_set_user(struct process *process, uint32_t user_id, const uint32_t *groups, unsigned group_count)
{
    struct identity *identity = identity_create(user_id, groups, group_count);
    if (!identity)
        return -ENOMEM;
    identity_release(process->identity);
    process->identity = identity;
    return 0;
}

static struct ids *ids_of(struct identity *identity, enum kind kind)
{
    return kind == USER ? &identity->user : &identity->group;
}

/* Capabilities follow a task's user to and from root. */
static void follow_user(struct identity *identity, const struct ids *old)
{
    const struct ids *new = &identity->user;
    if (identity->secure_bits & SECBIT_NO_SETUID_FIXUP)
        return;
    if (ids_include(old, 0) && !ids_include(new, 0)) {
        identity->ambient = 0;
        if (!(identity->secure_bits & SECBIT_KEEP_CAPS))
            identity->effective = identity->permitted = 0;
    }
    if (!old->effective != !new->effective)
        identity->effective = new->effective ? 0 : identity->permitted;
}

static int set_all(enum kind kind, uint32_t real, uint32_t effective, uint32_t saved)
{
    const struct ids *old = ids_of(current->identity, kind);
    struct ids new = {
        .real = real == UNCHANGED ? old->real : real,
        .effective = effective == UNCHANGED ? old->effective : effective,
        .saved = saved == UNCHANGED ? old->saved : saved,
    };
    new.file = new.effective;
    if (!(ids_include(old, new.real) && ids_include(old, new.effective) && ids_include(old, new.saved)) &&
        !caller_can(kind))
        return -EPERM;

    struct identity *draft = identity_draft();
    if (!draft)
        return -ENOMEM;
    *ids_of(draft, kind) = new;
    if (kind == USER)
        follow_user(draft, old);
    identity_adopt(draft);
    return 0;
}

static int set_pair(enum kind kind, uint32_t real, uint32_t effective)
{
    const struct ids *old = ids_of(current->identity, kind);
    if (real != UNCHANGED && real != old->real && real != old->effective && !caller_can(kind))
        return -EPERM;
    bool saves = real != UNCHANGED || (effective != UNCHANGED && effective != old->real);
    uint32_t saved = effective == UNCHANGED ? old->effective : effective;
    return set_all(kind, real, effective, saves ? saved : UNCHANGED);
}

static int set_one(enum kind kind, uint32_t id)
{
    const struct ids *old = ids_of(current->identity, kind);
    if (id == UNCHANGED)
        return -EINVAL;
    if (caller_can(kind))
        return set_all(kind, id, id, id);
    return id == old->real || id == old->saved ? set_all(kind, UNCHANGED, id, UNCHANGED) : -EPERM;
}

/* It returns the old id, whether it succeeds or not. */
static uint32_t set_for_files(enum kind kind, uint32_t id)
{
    const struct ids old = *ids_of(current->identity, kind);
    bool changes = id != UNCHANGED && id != old.file && (ids_include(&old, id) || caller_can(kind));
    struct identity *draft = changes ? identity_draft() : NULL;
    if (!draft)
        return old.file;
    ids_of(draft, kind)->file = id;
    if (kind == USER && !old.file != !id && !(draft->secure_bits & SECBIT_NO_SETUID_FIXUP))
        draft->effective = id ? draft->effective & ~FILE_CAPABILITIES
                              : draft->effective | (draft->permitted & FILE_CAPABILITIES);
    identity_adopt(draft);
    return old.file;
}

static int get_all(const struct ids *ids, uint32_t *real, uint32_t *effective, uint32_t *saved)
{
    return user_copy(real, &ids->real, sizeof *real) |
           user_copy(effective, &ids->effective, sizeof *effective) |
           user_copy(saved, &ids->saved, sizeof *saved);
}

SYSCALL(getuid, void)
{
    return current->identity->user.real;
}

SYSCALL(geteuid, void)
{
    return current->identity->user.effective;
}

SYSCALL(getgid, void)
{
    return current->identity->group.real;
}

SYSCALL(getegid, void)
{
    return current->identity->group.effective;
}

SYSCALL(getresuid, uint32_t *real, uint32_t *effective, uint32_t *saved)
{
    return get_all(&current->identity->user, real, effective, saved);
}

SYSCALL(getresgid, uint32_t *real, uint32_t *effective, uint32_t *saved)
{
    return get_all(&current->identity->group, real, effective, saved);
}

SYSCALL(setuid, uint32_t id)
{
    return set_one(USER, id);
}

SYSCALL(setgid, uint32_t id)
{
    return set_one(GROUP, id);
}

SYSCALL(setreuid, uint32_t real, uint32_t effective)
{
    return set_pair(USER, real, effective);
}

SYSCALL(setregid, uint32_t real, uint32_t effective)
{
    return set_pair(GROUP, real, effective);
}

SYSCALL(setresuid, uint32_t real, uint32_t effective, uint32_t saved)
{
    return set_all(USER, real, effective, saved);
}

SYSCALL(setresgid, uint32_t real, uint32_t effective, uint32_t saved)
{
    return set_all(GROUP, real, effective, saved);
}

SYSCALL(setfsuid, uint32_t id)
{
    return set_for_files(USER, id);
}

SYSCALL(setfsgid, uint32_t id)
{
    return set_for_files(GROUP, id);
}

SYSCALL(getgroups, int capacity, uint32_t *groups)
{
    const struct identity *identity = current->identity;
    if (capacity && capacity < (int)identity->group_count)
        return -EINVAL;
    if (capacity && user_copy(groups, identity->groups, identity->group_count * sizeof *groups))
        return -EFAULT;
    return identity->group_count;
}

SYSCALL(setgroups, unsigned count, const uint32_t *groups)
{
    if (!caller_can(CAP_SETGID))
        return -EPERM;
    if (count > GROUP_COUNT_MAX)
        return -EINVAL;
    struct identity *draft = copy_identity(current->identity, count);
    if (!draft)
        return -ENOMEM;
    if (user_copy(draft->groups, groups, count * sizeof *groups)) {
        identity_release(draft);
        return -EFAULT;
    }
    sort_groups(draft);
    identity_adopt(draft);
    return 0;
}
