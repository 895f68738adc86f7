/* The file "heir" holds the name, or nothing. It is made at the first start with a keys file. */
#include "service/accounting/heir.h"

#include "common/error.h"
#include "common/files.h"
#include "common/report.h"
#include "service/runtime/durable.h"
#include "service/runtime/owner.h"

#include <errno.h>

#define NAME_SIZE (OWNER_NAME_MAX + 2)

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

static bool load(const char *state_directory, char name[NAME_SIZE])
{
    path_format(path, "%s/heir", state_directory);
    return files_read_text(path, name, NAME_SIZE) >= 0;
}

static bool disinherit(const char *name, struct mayfly_error *error)
{
    report("the name \"default\" is in use again, so \"%s\" no longer has its things", name);
    heir = NULL;
    return save(error);
}

bool heir_end(const char *state_directory, struct mayfly_error *error)
{
    char name[NAME_SIZE];
    return !load(state_directory, name) || !name[0] || disinherit(name, error);
}

bool heir_open(const char *state_directory, struct mayfly_error *error)
{
    char name[NAME_SIZE];
    if (load(state_directory, name)) {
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
    return !owner_default.has_key || disinherit(heir->name, error);
}
