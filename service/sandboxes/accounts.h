/* A sandbox's users and groups, as its own /etc/passwd and /etc/group have them at this moment. */
#ifndef SERVICE_SANDBOXES_ACCOUNTS_H
#define SERVICE_SANDBOXES_ACCOUNTS_H

#include "service/sandboxes/call.h"

struct account {
    char *name;
    uint32_t id;
    uint32_t group_id; /* a user's primary one */
    char *text;        /* a user's home; a group's members, each between commas */
};

struct account_list {
    struct account *items;
    size_t count;
    int error_number; /* why its file could not be read, or 0. A file that is missing is empty */
};

struct accounts {
    bool are_read;
    struct account_list users, groups;
    bool knows_image_user; /* the kernel of an earlier release does not say */
    uint32_t image_user_id, image_group_id;
};

/* Fills zeroed accounts. Those that have been read are left as they are. */
bool accounts_read(struct accounts *accounts, struct sandbox *sandbox, struct mayfly_error *error);
void accounts_free(struct accounts *accounts);

/* Each gives the first that fits, or NULL. */
const struct account *account_with_id(const struct account_list *list, uint32_t id);
const struct account *account_with_name(const struct account_list *list, const char *name);

#endif
