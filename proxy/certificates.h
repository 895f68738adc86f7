/* A sandbox's certificate authority, the certificates that it signs, and the authorities that the host
 * trusts. */
#ifndef PROXY_CERTIFICATES_H
#define PROXY_CERTIFICATES_H

#include <mayfly.h>
#include <openssl/ssl.h>
#include <stdbool.h>

/* authority.c. Where these fail, OpenSSL's queue of errors says why. */
bool authority_print_new(FILE *file);
bool authority_load(struct mayfly_bytes pem);

/* Gives the guest's side of a connection a certificate for the name, which the loaded authority signs. */
bool authority_certify(SSL *tls, const char *name);

/* roots.c: reads now all that OpenSSL would look up later, since the jail has no files. */
void roots_load(X509_STORE *store);
bool roots_print(FILE *file);

#endif
