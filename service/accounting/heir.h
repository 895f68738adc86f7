/*
 * When a server goes from one key to a file that has one ordinary key, that key's name is the heir: it also
 * has what `default` stored. This is decided once for a state folder, so that removing a key never hands its
 * things to one that remains.
 */
#ifndef SERVICE_ACCOUNTING_HEIR_H
#define SERVICE_ACCOUNTING_HEIR_H

#include <mayfly.h>

/* Once the keys file has been read. Without this call there is no heir. */
bool heir_open(const char *state_directory, struct mayfly_error *error);

/* After each reload of the keys. Once `default` has had a key of its own, there is no heir any more. */
bool heir_review(struct mayfly_error *error);

/* For a server without a keys file, whose clients are all `default`: what they store must not go to an heir.
 */
bool heir_end(const char *state_directory, struct mayfly_error *error);

#endif
