/* Nothing is ever moved from one name to another, so putting a name back in the file undoes its removal. */
#include "frontends/team.h"

#include "service/accounting/heir.h"
#include "service/accounting/keys_file.h"
#include "service/jobs/pools.h"
#include "service/runtime/node.h"
#include "service/sandboxes/governor.h"
#include "service/secrets/vault.h"
#include "service/templates/template.h"

static unsigned count_things(const struct owner *owner)
{
    unsigned count = 0;
    const struct sandbox *sandbox;
    const struct template *template;
    const struct vault_entry *secret;
    TAILQ_FOREACH (sandbox, &sandboxes, link)
        count += sandbox->owner == owner && !sandbox->temporary && !snapshot_is_of_a_template(sandbox);
    TAILQ_FOREACH (template, &templates, link)
        count += template->owner == owner;
    TAILQ_FOREACH (secret, &vault_entries, link)
        count += secret->owner == owner;
    return count;
}

static void report_keyless(void)
{
    for (const struct owner *owner = &owner_default; owner; owner = owner->next) {
        unsigned count = owner->has_key ? 0 : count_things(owner);
        if (count && owner_holder(owner) != owner)
            report("the name \"default\" has no key. \"%s\" took the place of the one key, and has what it "
                   "stored (sandboxes, snapshots, templates and secrets: %u)",
                   owner_holder(owner)->name, count);
        else if (count)
            report("the name \"%s\" has no key. What it owns is kept (sandboxes, snapshots, templates and "
                   "secrets: %u), for an admin's key or a key of that name",
                   owner->name, count);
    }
}

static void on_reload(void)
{
    struct mayfly_error error;
    if (!heir_review(&error))
        report("%s", error.message);
    report_keyless();
}

bool team_start(const char *state_directory, struct mayfly_error *error)
{
    /* Nodes start at different times, and would not agree on an heir. */
    if (state_directory && !node_name() && !heir_open(state_directory, error))
        return false;
    report_keyless();
    keys_file_follow(on_reload);
    governor_start();
    pools_bound_idle();
    return true;
}
