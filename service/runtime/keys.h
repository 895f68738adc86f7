/* The keys that open the server, and whose each is. Only their hashes are kept. */
#ifndef SERVICE_RUNTIME_KEYS_H
#define SERVICE_RUNTIME_KEYS_H

#include "service/runtime/owner.h"

#include <mayfly.h>

/* Adds a key of owner_default's, which no file takes away. */
void keys_add_fixed(const char *key);

/*
 * Replaces the keys of an earlier call by those in the text of a keys file, and sets each owner's grant. On
 * failure nothing changes, and the message names the line but repeats nothing that is on it.
 */
bool keys_replace(struct mayfly_bytes text, struct mayfly_error *error);

/* False for a server that was given no key. */
bool keys_are_needed(void);

/* NULL unless `given` is a key. It may be NULL. */
struct owner *keys_find(const char *given);

#endif
