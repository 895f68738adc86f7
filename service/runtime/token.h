/* Tokens are 128 random bits, which serve as ids and as passwords. Also here: hashes. */
#ifndef SERVICE_RUNTIME_TOKEN_H
#define SERVICE_RUNTIME_TOKEN_H

#include <mayfly.h>

#define TOKEN_SIZE 33 /* 128 bits in hexadecimal, and a NUL */
#define UUID_SIZE 37
#define SHA256_HEX_SIZE 65 /* with the NUL */

void token_make(char token[TOKEN_SIZE]);
bool token_is_well_formed(const char *text);

/* As a UUID of version 4, which starts with the token's first 12 digits. */
void token_write_uuid(const char token[TOKEN_SIZE], char uuid[UUID_SIZE]);

/* Takes the same time wherever the difference is. False if `given` is NULL. */
bool token_matches(const char *given, const char *expected);

void sha256_hex(struct mayfly_bytes bytes, char hex[SHA256_HEX_SIZE]);

#endif
