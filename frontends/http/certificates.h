/* What TLS sessions are made from: this server's certificate, and the authorities that vouch for its peers.
 */
#ifndef HTTP_CERTIFICATES_H
#define HTTP_CERTIFICATES_H

#include <mayfly.h>

/* The operator's flags. Each is a path, or NULL. */
extern struct certificate_files {
    const char *chain, *key;
    const char *authorities; /* without it, the system's */
} certificate_files;

/* Reads the files, and from then on reads again those that change. With none, OpenSSL is not loaded. */
bool certificates_open(struct mayfly_error *error);

/* Must succeed once before the first tls_connect. */
bool certificates_prepare_client(struct mayfly_error *error);

/* Has the files read again soon. If they are broken, that is reported, and the old ones stay in use. */
void certificates_reload(void);

/* For tls.c. The first is NULL if the server speaks plain HTTP. */
struct ssl_ctx_st *certificates_of_server(void);
struct ssl_ctx_st *certificates_of_client(void);

#endif
