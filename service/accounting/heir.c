/* The file "heir" holds the name, or nothing. It is made at the first start with a keys file. */
#include "service/accounting/heir.h"

#include "common/error.h"
#include "common/files.h"
#include "service/runtime/durable.h"
#include "service/runtime/owner.h"

#include <errno.h>

static char path[PATH_MAX];
static struct owner *heir;

static struct owner *find_sole_user(void)
{
    struct owner *found = NULL;
    for (struct owner *owner = &owner_default; owner; owner = owner->next) {
        if (!owner->has_key || owner->grant.role != ROLE_USER)
            continue;
        if (found)
            return NULL;
        found = owner;
    }
    return found;
}

static bool save(struct mayfly_error *error)
{
    return durable_replace(path, bytes_of_string(heir ? heir->name : ""), error);
}

bool heir_open(const char *state_directory, struct mayfly_error *error)
{
    char name[OWNER_NAME_MAX + 2];
    path_format(path, "%s/heir", state_directory);
    if (files_read_text(path, name, sizeof name) >= 0) {
        heir = owner_named(name);
        return heir_review(error);
    }
    if (errno != ENOENT)
        return error_from_errno(error, "cannot read %s", path);
    heir = owner_default.has_key ? NULL : find_sole_user();
    return save(error) && heir_review(error);
}

bool heir_review(struct mayfly_error *error)
{
    if (!heir)
        return true;
    heir->is_heir = heir->has_key && !owner_default.has_key;
    owner_default.is_revoked = !owner_default.has_key && !heir->is_heir;
    if (!owner_default.has_key)
        return true;
    heir = NULL;
    return save(error);
}
