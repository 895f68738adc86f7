/*
 * Owners: the names behind keys. Whatever the server keeps belongs to one, and is stored under its name, so a
 * key can change and its owner keep everything. There is one structure for each name, and it is never freed:
 * compare the pointers. Only the event loop's thread may make or change one, but any may use its name and
 * its atomic members.
 */
#ifndef SERVICE_RUNTIME_OWNER_H
#define SERVICE_RUNTIME_OWNER_H

#include <stdbool.h>
#include <stdint.h>

#define OWNER_NAME_MAX 63
#define OWNER_UNLIMITED UINT64_MAX

enum role {
    ROLE_USER,
    ROLE_ADMIN,   /* also reaches what others own */
    ROLE_METRICS, /* reads the metrics, and nothing else */
};

/* What the keys file gives an owner. */
struct grant {
    enum role role;
    uint64_t max_sandboxes, max_calls, max_paused_mib;
};

#define GRANT_USUAL                                                                                          \
    {                                                                                                        \
        ROLE_USER, OWNER_UNLIMITED, OWNER_UNLIMITED, OWNER_UNLIMITED                                         \
    }

/* What an owner is using. Each count is kept by the code that limits it. */
enum owner_use {
    USE_CALLS,       /* one-shot calls that have been admitted */
    USE_QUEUE,       /* and those that wait */
    USE_SHORT_CALLS, /* that want a core; see turns.h */
    USE_LONG_CALLS,  /* the same, with busy sandboxes */
    USE_LANES,       /* see shares.h */
    USE_LANES_AWAITED,
    USE_SANDBOXES, /* that have a VM */
    USE_SAVED_BYTES,
    USE_REQUESTS,
    USE_BODY_BYTES,
    USE_REPLY_BYTES,
    USE_SUBMISSIONS, /* calls whose clients come back for the result, until they have finished */
    USE_SUBMISSION_BYTES,
    USE_RESULT_BYTES,
    USE_IMAGE_TOOLS,
    USE_UPLOADS,
    USE_UPLOAD_BYTES,
    USES
};

struct owner {
    char name[OWNER_NAME_MAX + 1]; /* safe in a file's name, a header, JSON and a metric's label */
    bool has_key;
    bool is_revoked; /* it has no key and no heir: its key was removed, or only stored things name it */
    bool is_heir;    /* it also has the things of `default`; see heir.h */
    struct grant grant;
    _Atomic uint64_t uses[USES];
    _Atomic double called_s;       /* when it last began to use a core */
    struct owner_metrics *metrics; /* see metrics_of */
    struct owner *_Atomic next;    /* in the list that starts at owner_default */
};

/* Is behind --api-key and a server without a key, and owns what was stored without an owner. */
extern struct owner owner_default;

/* How many owners have a key that can run code. */
extern _Atomic unsigned owners_sharing;

static inline bool owners_are_many(void)
{
    return owner_default.next;
}

/* Each key's equal part of one of the server's limits. It is 0 unless several keys share the server. */
uint64_t owner_part(uint64_t limit);

/*
 * Whether, with `more`, the owner uses no more than its part of a limit. Reaching
 * such a limit stops only the others, so at most twice the limit is ever in use. False for a NULL owner.
 */
bool owner_is_within_part(const struct owner *owner, enum owner_use use, uint64_t more, uint64_t limit);

bool owner_name_is_valid(const char *name);

/* Makes the owner if the name is new. NULL gives owner_default; a name that is not valid gives NULL. */
struct owner *owner_named(const char *name);

/* Whether a thing of `owner` is the caller's own. Use this to find things by a name that a client chose. */
bool owner_has(const struct owner *caller, const struct owner *owner);

/* Whose quotas and secrets hold for the owner's things: for `default` its heir, if any, or else itself. */
const struct owner *owner_holder(const struct owner *owner);

/* What that holder uses, with what it has inherited. */
uint64_t owner_held(const struct owner *owner, enum owner_use use);

/* Whether the caller may list it and reach it by its id. If not, answer as if it did not exist. */
bool owner_sees(const struct owner *caller, const struct owner *owner);

#endif
