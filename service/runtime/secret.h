/* Random names, hashes, and comparison that takes the same time wherever the difference is. */
#ifndef SERVICE_RUNTIME_SECRET_H
#define SERVICE_RUNTIME_SECRET_H

#include <mayfly.h>

#define SECRET_SIZE 33     /* 128 bits in hexadecimal, and a NUL */
#define SHA256_HEX_SIZE 65 /* with the NUL */

void secret_make(char secret[SECRET_SIZE]);
bool secret_is_well_formed(const char *text);

/* False if `given` is NULL. */
bool secret_matches(const char *given, const char *expected);

void sha256_hex(struct mayfly_bytes bytes, char hex[SHA256_HEX_SIZE]);

#endif
