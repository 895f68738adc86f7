/* Whom a call to a sandbox acts as. */
#ifndef SERVICE_SANDBOXES_USER_H
#define SERVICE_SANDBOXES_USER_H

#include "service/sandboxes/accounts.h"

/* A zeroed one is the image's user. */
struct user {
    bool is_root;
    struct mayfly_user ids; /* has no groups unless it has an account; they are owned */
    char *name;             /* its account's, or NULL */
    char *home;             /* NULL for the image's user, and for a root that was not looked up */
};

/*
 * Looks a name or a number up in the sandbox's accounts. NULL or "" is the image's user, and so is "user" if
 * there is no such account. Root needs none. Any other that is unknown gives SERVE_ERROR_UNAUTHORIZED.
 * The accounts are read into `kept`, if that is not NULL.
 */
bool user_find(struct user *user, struct sandbox *sandbox, const char *name, struct accounts *kept,
               struct mayfly_error *error);
void user_free(struct user *user);

/* What libmayfly's requests take as `user`. */
const struct mayfly_user *user_ids(const struct user *user);

/*
 * Appends the absolute form of a path, once a call has begun. A tilde is the user's HOME, as in a command. An
 * empty path is the folder in which commands start.
 */
void user_resolve(struct buffer *absolute, const struct user *user, const struct sandbox *sandbox,
                  const char *path);

#endif
