/* Reading and changing capabilities, and what exec does to an identity. The rules are capabilities(7)'s. */
#include "fs/inode.h"
#include "task/process.h"

#include <linux/prctl.h>
#include <linux/securebits.h>

#define SECURE_FLAGS (SECBIT_NOROOT | SECBIT_NO_SETUID_FIXUP | SECBIT_KEEP_CAPS | SECBIT_NO_CAP_AMBIENT_RAISE)
#define SECURE_LOCKS (SECURE_FLAGS << 1)

/* Makes `wanted`, a changed copy of the caller's identity without its groups, the caller's. */
static int become(const struct identity *wanted)
{
    struct identity *draft = identity_draft();
    if (!draft)
        return -ENOMEM;
    *draft = *wanted;
    draft->references = 1;
    identity_adopt(draft);
    return 0;
}

/* Returns how many 32-bit words each set has in the user's version, or an error. */
static int read_header(struct __user_cap_header_struct *user_header, int *task_id)
{
    struct __user_cap_header_struct header;
    if (user_copy(&header, user_header, sizeof header))
        return -EFAULT;
    *task_id = header.pid;
    if (header.version == _LINUX_CAPABILITY_VERSION_1)
        return 1;
    if (header.version == _LINUX_CAPABILITY_VERSION_2 || header.version == _LINUX_CAPABILITY_VERSION_3)
        return 2;
    header.version = _LINUX_CAPABILITY_VERSION_3;
    return user_copy(user_header, &header, sizeof header) ? -EFAULT : -EINVAL;
}

SYSCALL(capget, struct __user_cap_header_struct *user_header, struct __user_cap_data_struct *user_sets)
{
    int id = 0, count = read_header(user_header, &id);
    if (!user_sets || count < 0)
        return user_sets || count == -EFAULT ? count : 0;
    const struct task *task = task_named(id);
    const struct process *process = process_find(id);
    if (!task && !process && id != 1)
        return id < 0 ? -EINVAL : -ESRCH;
    const struct identity *identity = task ? task->identity : process ? process->identity : &identity_of_root;
    struct __user_cap_data_struct sets[] = {
        {identity->effective, identity->permitted, identity->inheritable},
        {identity->effective >> 32, identity->permitted >> 32, identity->inheritable >> 32},
    };
    return user_copy(user_sets, sets, count * sizeof *sets);
}

static uint64_t join_words(uint32_t low, uint32_t high)
{
    return ((uint64_t)high << 32 | low) & CAPABILITIES_ALL;
}

SYSCALL(capset, struct __user_cap_header_struct *user_header, const struct __user_cap_data_struct *user_sets)
{
    struct __user_cap_data_struct sets[2] = {0};
    int id = 0, count = read_header(user_header, &id);
    if (count < 0 || (id && id != current->id))
        return count < 0 ? count : -EPERM;
    if (user_copy(sets, user_sets, count * sizeof *sets))
        return -EFAULT;

    const struct identity *old = current->identity;
    struct identity new = *old;
    new.effective = join_words(sets[0].effective, sets[1].effective);
    new.permitted = join_words(sets[0].permitted, sets[1].permitted);
    new.inheritable = join_words(sets[0].inheritable, sets[1].inheritable);
    new.ambient &= new.permitted &new.inheritable;
    uint64_t may_pass_on =
        old->inheritable | (old->bounding & (caller_can(CAP_SETPCAP) ? CAPABILITIES_ALL : old->permitted));
    if (new.inheritable & ~may_pass_on || new.permitted & ~old->permitted || new.effective & ~new.permitted)
        return -EPERM;
    return become(&new);
}

static long control_ambient(unsigned long operation, unsigned long capability)
{
    struct identity new = *current->identity;
    if (capability >= CAPABILITY_COUNT)
        return -EINVAL;
    uint64_t bit = CAPABILITY_BIT(capability);
    switch (operation) {
    case PR_CAP_AMBIENT_IS_SET:
        return (new.ambient &bit) != 0;
    case PR_CAP_AMBIENT_RAISE:
        new.ambient |= bit;
        return new.permitted &new.inheritable &bit && !(new.secure_bits &SECBIT_NO_CAP_AMBIENT_RAISE)
                   ? become(&new)
                   : -EPERM;
    case PR_CAP_AMBIENT_LOWER:
        new.ambient &= ~bit;
        return become(&new);
    case PR_CAP_AMBIENT_CLEAR_ALL:
        new.ambient = 0;
        return capability ? -EINVAL : become(&new);
    default:
        return -EINVAL;
    }
}

/* Each flag has a lock in the next bit, which freezes both. */
static int set_secure_bits(unsigned long bits)
{
    struct identity new = *current->identity;
    unsigned locks = new.secure_bits &SECURE_LOCKS;
    if (bits & ~(SECURE_FLAGS | SECURE_LOCKS) || (bits ^ new.secure_bits) & (locks | locks >> 1))
        return -EPERM;
    new.secure_bits = bits;
    return become(&new);
}

long capability_control(int operation, unsigned long first, unsigned long second)
{
    struct identity new = *current->identity;
    switch (operation) {
    case PR_GET_KEEPCAPS:
        return (new.secure_bits &SECBIT_KEEP_CAPS) != 0;
    case PR_SET_KEEPCAPS:
        return first > 1
                   ? -EINVAL
                   : set_secure_bits((new.secure_bits & ~SECBIT_KEEP_CAPS) | (first ? SECBIT_KEEP_CAPS : 0));
    case PR_GET_SECUREBITS:
        return new.secure_bits;
    case PR_SET_SECUREBITS:
        return caller_can(CAP_SETPCAP) ? set_secure_bits(first) : -EPERM;
    case PR_CAPBSET_READ:
        return first < CAPABILITY_COUNT ? (new.bounding &CAPABILITY_BIT(first)) != 0 : -EINVAL;
    case PR_CAPBSET_DROP:
        if (!caller_can(CAP_SETPCAP) || first >= CAPABILITY_COUNT)
            return caller_can(CAP_SETPCAP) ? -EINVAL : -EPERM;
        new.bounding &= ~CAPABILITY_BIT(first);
        return become(&new);
    case PR_CAP_AMBIENT:
        return control_ambient(first, second);
    case PR_GET_NO_NEW_PRIVS:
        return new.no_new_privileges;
    case PR_SET_NO_NEW_PRIVS:
        new.no_new_privileges = true;
        return first == 1 && !second ? become(&new) : -EINVAL;
    default:
        return -EINVAL;
    }
}

struct file_capabilities {
    bool present, effective;
    uint64_t permitted, inheritable;
};

/* An attribute that is malformed, or that is meant for the root of a user namespace, gives nothing. */
static struct file_capabilities read_file_capabilities(struct file *file)
{
    struct vfs_ns_cap_data data = {0};
    long size = file_read_attribute(file, "security.capability", &data, sizeof data);
    uint32_t revision = data.magic_etc & VFS_CAP_REVISION_MASK;
    if (!(revision == VFS_CAP_REVISION_1 && size == XATTR_CAPS_SZ_1) &&
        !(revision == VFS_CAP_REVISION_2 && size == XATTR_CAPS_SZ_2) &&
        !(revision == VFS_CAP_REVISION_3 && size == XATTR_CAPS_SZ_3 && !data.rootid))
        return (struct file_capabilities){0};
    return (struct file_capabilities){
        .present = true,
        .effective = data.magic_etc & VFS_CAP_FLAGS_EFFECTIVE,
        .permitted = join_words(data.data[0].permitted, data.data[1].permitted),
        .inheritable = join_words(data.data[0].inheritable, data.data[1].inheritable),
    };
}

static void take_file_owner(struct identity *new, const struct inode *inode)
{
    if (inode->mode & S_ISUID)
        new->user.effective = inode->user_id;
    if (inode->mode & S_ISGID && inode->mode & S_IXGRP)
        new->group.effective = inode->group_id;
}

int identity_for_program(struct file *program, struct identity **draft, bool *is_secure)
{
    const struct identity *old = current->identity;
    struct identity new;
    memcpy(&new, old, sizeof new);
    if (!new.no_new_privileges)
        take_file_owner(&new, program->inode);

    struct file_capabilities file = read_file_capabilities(program);
    new.permitted = (file.permitted & old->bounding) | (file.inheritable & old->inheritable);
    if (file.effective && file.permitted & ~new.permitted)
        return -EPERM; /* such a program does not check what it has */
    if (!(new.secure_bits &SECBIT_NOROOT) && (!new.user.real || (!new.user.effective && !file.present))) {
        new.permitted = old->bounding | old->inheritable;
        file.effective |= !new.user.effective;
    }
    if (new.no_new_privileges)
        new.permitted &= old->permitted;

    bool is_set_id = new.user.effective != old->user.real || new.group.effective != old->group.real;
    if (file.present || new.user.effective != old->user.effective ||
        new.group.effective != old->group.effective)
        new.ambient = 0;
    new.permitted |= new.ambient;
    new.effective = file.effective ? new.permitted : new.ambient;
    new.user.saved = new.user.file = new.user.effective;
    new.group.saved = new.group.file = new.group.effective;
    new.secure_bits &= ~SECBIT_KEEP_CAPS;
    *is_secure = is_set_id || (new.user.real && (file.effective || new.permitted & ~new.ambient));

    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the padding was copied too
    if (memcmp(&new, old, sizeof new) == 0)
        return 0;
    if (!(*draft = identity_draft()))
        return -ENOMEM;
    **draft = new;
    (*draft)->references = 1;
    return 0;
}
