/* The identities are made before the template is taken, so that a full memory stops no request. */
#include "host/account.h"

#include "fs/file.h"
#include "task/process.h"

static struct identity *image_user, *installer;
static struct identity *named; /* NULL if there was no memory for it */
static struct protocol_execute image_groups;

static struct identity *create(uint32_t user_id)
{
    struct identity *identity = identity_create(user_id, image_groups.groups, image_groups.group_count);
    if (!identity)
        panic("no memory for the image's user");
    return identity;
}

static void choose_user(uint32_t user_id, const struct protocol_execute *groups)
{
    image_groups = *groups;
    identity_release(image_user);
    identity_release(installer);
    image_user = create(user_id);
    installer = create(user_id);
    installer->effective = installer->permitted = CAPABILITIES_ALL;
}

void account_start(void)
{
    choose_user(PROTOCOL_USER_ID, &(struct protocol_execute){1, {PROTOCOL_USER_ID}});
}

void account_set(uint32_t user_id, const struct protocol_execute *groups, bool with_home)
{
    choose_user(user_id, groups);
    if (with_home)
        fs_give_home(user_id, groups->groups[0]);
}

void account_name(uint32_t user_id, const uint32_t *groups, unsigned count, bool anywhere)
{
    identity_release(named);
    named = identity_create(user_id, groups, count);
    if (named && anywhere)
        named->effective = named->permitted = CAPABILITIES_ALL;
}

int account_assume(uint32_t user_id)
{
    if (user_id == PROTOCOL_USER_NAMED && !named)
        return -ENOMEM;
    current->identity = !user_id                             ? &identity_of_root
                        : user_id == PROTOCOL_USER_NAMED     ? named
                        : user_id == PROTOCOL_USER_INSTALLER ? installer
                                                             : image_user;
    return 0;
}

int account_give(struct process *process, uint32_t user_id, const struct protocol_execute *groups)
{
    if (user_id == PROTOCOL_USER_NAMED && !(groups && groups->group_count)) {
        if (!named)
            return -ENOMEM;
        identity_release(process->identity);
        process->identity = identity_hold(named);
        return 0;
    }
    if (groups && groups->group_count)
        return process_set_user(process, user_id, groups->groups, groups->group_count);
    if (!user_id)
        return process_set_user(process, 0, &(uint32_t){0}, 1);
    return process_set_user(process, image_user->user.real, image_groups.groups, image_groups.group_count);
}
