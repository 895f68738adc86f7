/* What System V's shared memory, semaphores and message queues have in common: keys, ids and permissions. */
#ifndef GUEST_IPC_KEYED_H
#define GUEST_IPC_KEYED_H

#include "lib/list.h"

#include <sys/ipc.h>
#include <time.h>
#include <unistd.h>

/* The first member of each kind of object. Its id is its index, below a count that tells reuses apart. */
struct keyed {
    struct list link;
    struct ipc_perm permissions;
    int id;
    time_t changed;
};

struct keyed_table {
    struct list objects; /* by rising index */
    unsigned count, next_sequence;
};

#define KEYED_COUNT_MAX 32000

/*
 * The first half of shmget, semget and msgget. Returns 0 and gives the object that has the key, or NULL if
 * one is to be made; or else returns an error.
 */
int keyed_look_up(const struct keyed_table *table, key_t key, int flags, struct keyed **found);

/* The second half: enters a new object, and returns its id. */
int keyed_add(struct keyed_table *table, struct keyed *object, key_t key, int flags);
void keyed_remove(struct keyed_table *table, struct keyed *object);

/* These give the object if the caller has `access` to it, which is R_OK, W_OK and X_OK. 0, -EINVAL or
 * -EACCES. */
int keyed_find(const struct keyed_table *table, int id, int access, struct keyed **found);
int keyed_find_at(const struct keyed_table *table, int index, int access, struct keyed **found);

/* Likewise for IPC_SET and IPC_RMID, which need the owner. 0, -EINVAL or -EPERM. */
int keyed_find_owned(const struct keyed_table *table, int id, struct keyed **found);
int keyed_set(struct keyed *object, const struct ipc_perm *wanted);

/* Serves IPC_INFO and its kin: copies out `summary`, and returns the highest index in use. */
long keyed_report(const struct keyed_table *table, void *user_summary, const void *summary, size_t size);

time_t keyed_now(void);

#endif
