/* A thin layer over libsodium and the kernel's random numbers. */
#include "service/runtime/token.h"

#include <errno.h>
#include <sodium/crypto_hash_sha256.h>
#include <sodium/utils.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

void token_make(char token[TOKEN_SIZE])
{
    unsigned char bits[TOKEN_SIZE / 2];
    while (getrandom(bits, sizeof bits, 0) != sizeof bits)
        if (errno != EINTR)
            abort();
    sodium_bin2hex(token, TOKEN_SIZE, bits, sizeof bits);
}

bool token_is_well_formed(const char *text)
{
    return text && strspn(text, "0123456789abcdef") == TOKEN_SIZE - 1 && !text[TOKEN_SIZE - 1];
}

void token_write_uuid(const char token[TOKEN_SIZE], char uuid[UUID_SIZE])
{
    snprintf(uuid, UUID_SIZE, "%.8s-%.4s-4%.3s-a%.3s-%.12s", token, token + 8, token + 13, token + 17,
             token + 20);
}

bool token_matches(const char *given, const char *expected)
{
    if (!given)
        return false;
    /* Comparing digests keeps the token's length from deciding where the comparison stops. */
    unsigned char digests[2][crypto_hash_sha256_BYTES];
    crypto_hash_sha256(digests[0], (const unsigned char *)given, strlen(given));
    crypto_hash_sha256(digests[1], (const unsigned char *)expected, strlen(expected));
    return sodium_memcmp(digests[0], digests[1], sizeof digests[0]) == 0;
}

void sha256_hex(struct mayfly_bytes bytes, char hex[SHA256_HEX_SIZE])
{
    unsigned char digest[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(digest, bytes.data, bytes.size);
    sodium_bin2hex(hex, SHA256_HEX_SIZE, digest, sizeof digest);
}
