/* Finds a user's numbers, groups and home, and the paths that depend on that home. */
#include "service/sandboxes/user.h"

#include "common/report.h"

#include <stdlib.h>
#include <string.h>

static bool add_groups(struct user *user, const struct account *account, const struct account_list *all,
                       struct mayfly_error *error)
{
    SCOPED(buffer_free) struct buffer member = {0};
    struct buffer groups = {0};
    buffer_printf(&member, ",%s,", account->name);
    buffer_append(&groups, &account->group_id, sizeof account->group_id);
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i].id != account->group_id && strstr(all->items[i].text, member.data))
            buffer_append(&groups, &all->items[i].id, sizeof all->items[i].id);
    user->ids = (struct mayfly_user){account->id, groups.size / sizeof(uint32_t), (uint32_t *)groups.data};
    return user->ids.group_count <= MAYFLY_GROUPS_MAX ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID, "the user '%.100s' is in more than %d groups",
                       account->name, MAYFLY_GROUPS_MAX);
}

static const struct account *find_account(const struct account_list *users, const char *name)
{
    const struct account *account = account_with_name(users, name);
    bool is_number = !name[strspn(name, "0123456789")] && strtoull(name, NULL, 10) <= UINT32_MAX;
    return account || !is_number ? account : account_with_id(users, strtoul(name, NULL, 10));
}

/* An image's USER may name a group, which then is its only one. */
static bool find_image_user(struct user *user, const struct accounts *accounts, struct mayfly_error *error)
{
    const struct account *account =
        accounts->knows_image_user ? account_with_id(&accounts->users, accounts->image_user_id) : NULL;
    user->name = account ? allocated(strdup(account->name)) : NULL;
    return !account || account->group_id != accounts->image_group_id || accounts->groups.error_number ||
           add_groups(user, account, &accounts->groups, error);
}

bool user_find(struct user *user, struct sandbox *sandbox, const char *name, struct accounts *kept,
               struct mayfly_error *error)
{
    SCOPED(accounts_free) struct accounts own = {0};
    struct accounts *accounts = kept ?: &own;
    if (!accounts_read(accounts, sandbox, error))
        return false;
    name = name ?: "";
    const struct account *account =
        name[0] && accounts->knows_image_user ? find_account(&accounts->users, name) : NULL;
    if (!name[0] || (strcmp(name, "user") == 0 && (!account || account->id == accounts->image_user_id)))
        return find_image_user(user, accounts, error);
    user->is_root = strcmp(name, "root") == 0;
    if (user->is_root && !account)
        return true;

    if (!accounts->knows_image_user && sandbox->vm &&
        !mayfly_vm_check_kernel(sandbox->vm, "other users", error))
        return false;
    int error_number = accounts->users.error_number ?: accounts->groups.error_number;
    if (error_number && !user->is_root)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot read the sandbox's /etc/%s: %s",
                           accounts->users.error_number ? "passwd" : "group", strerror(error_number));
    if (!account)
        return mayfly_fail(error, SERVE_ERROR_UNAUTHORIZED,
                           "invalid username: '%.100s' is not in the sandbox's /etc/passwd", name);
    user->name = allocated(strdup(account->name));
    user->home = allocated(strdup(account->text));
    return add_groups(user, account, &accounts->groups, error);
}

void user_free(struct user *user)
{
    free((uint32_t *)user->ids.groups);
    free(user->name);
    free(user->home);
    *user = (struct user){0};
}

const struct mayfly_user *user_ids(const struct user *user)
{
    return user->ids.group_count ? &user->ids : NULL;
}

/* ".." is left to the guest, since what it means depends on symbolic links. */
static void append_names(struct buffer *absolute, const char *path)
{
    while (*(path += strspn(path, "/"))) {
        size_t size = strcspn(path, "/");
        if (size != 1 || path[0] != '.') {
            buffer_append_byte(absolute, '/');
            buffer_append(absolute, path, size);
        }
        path += size;
    }
}

/* In a sandbox with no folder of its own, the image's user works in SANDBOX_HOME wherever its HOME is. */
void user_resolve(struct buffer *absolute, const struct user *user, const struct sandbox *sandbox,
                  const char *path)
{
    size_t start = absolute->size;
    path = path[0] ? path : sandbox->directory;
    bool has_tilde = path[0] == '~' && (path[1] == '/' || !path[1]);
    const char *usual = has_tilde || sandbox->directory[0] ? sandbox->home : SANDBOX_HOME;
    if (path[0] != '/')
        append_names(absolute, user->home ?: user->is_root ? "/root" : usual);
    append_names(absolute, path + has_tilde);
    if (absolute->size == start)
        buffer_append_byte(absolute, '/');
}
