/* The seed of random_fill. */
#ifndef GUEST_LIB_RANDOM_H
#define GUEST_LIB_RANDOM_H

#include "lib/kernel.h"

/* What follows depends on this key of 32 bytes alone, so a seeded job repeats whatever its template drew. */
void random_seed(const uint8_t *key);

/* What follows is as if this key had been the seed, and as much had been drawn since. */
void random_rekey(const uint8_t *key);

#endif
