/* OpenSSL reads and writes through a BIO of ours, which takes from the caller's bytes and adds to a buffer.
 */
#include "frontends/http/tls.h"

#include "common/report.h"
#include "frontends/http/certificates.h"
#include "frontends/http/libssl.h"

#include <stdlib.h>

struct tls {
    SSL *session;
    enum tls_state state;
    const char *failure;
    bool awaits_first_byte;    /* of a client */
    struct mayfly_bytes input; /* during tls_read */
    struct buffer output;
};

static int give_input(BIO *bio, char *to, int room)
{
    struct tls *tls = libssl.BIO_get_data(bio);
    int size = tls->input.size < (size_t)room ? (int)tls->input.size : room;
    libssl.BIO_clear_flags(bio, BIO_FLAGS_RWS | BIO_FLAGS_SHOULD_RETRY);
    if (size && bytes_take(&tls->input, to, size))
        return size;
    libssl.BIO_set_flags(bio, BIO_FLAGS_READ | BIO_FLAGS_SHOULD_RETRY);
    return -1;
}

static int take_output(BIO *bio, const char *from, int size)
{
    buffer_append(tls_output(libssl.BIO_get_data(bio)), from, size);
    return size;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static struct tls *new_session(SSL_CTX *context)
{
    static BIO_METHOD *method;
    if (!method) {
        method = allocated(libssl.BIO_meth_new(BIO_TYPE_SOURCE_SINK, "mayfly"));
        libssl.BIO_meth_set_read(method, give_input);
        libssl.BIO_meth_set_write(method, take_output);
        libssl.BIO_meth_set_ctrl(method, control);
    }
    struct tls *tls = allocated(calloc(1, sizeof *tls));
    BIO *bio = allocated(libssl.BIO_new(method));
    libssl.BIO_set_data(bio, tls);
    tls->session = allocated(libssl.SSL_new(context));
    libssl.SSL_set_bio(tls->session, bio, bio);
    return tls;
}

static void fail(struct tls *tls)
{
    long verdict = libssl.SSL_get_verify_result(tls->session);
    const char *reason = libssl_take_reason();
    tls->failure = verdict == X509_V_OK ? reason : libssl.X509_verify_cert_error_string(verdict);
    tls->state = TLS_FAILED;
}

bool tls_is_serving(void)
{
    return certificates_of_server();
}

struct tls *tls_accept(void)
{
    struct tls *tls = new_session(certificates_of_server());
    libssl.SSL_set_accept_state(tls->session);
    tls->awaits_first_byte = true;
    return tls;
}

struct tls *tls_connect(const char *name)
{
    struct tls *tls = new_session(certificates_of_client());
    libssl.SSL_set_connect_state(tls->session);
    X509_VERIFY_PARAM *checks = libssl.SSL_get0_param(tls->session);
    /* To OpenSSL, an empty name means that any will do. An address is never sent as a server's name. */
    if (libssl.X509_VERIFY_PARAM_set1_ip_asc(checks, name) ||
        (name[0] && libssl.X509_VERIFY_PARAM_set1_host(checks, name, 0) &&
         libssl.SSL_ctrl(tls->session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                         (char *)name))) {
        SCOPED(buffer_free) struct buffer nothing = {0};
        tls_read(tls, buffer_bytes(&nothing), &nothing); /* writes the greeting */
    } else {
        tls->failure = "that is no host's name";
        tls->state = TLS_FAILED;
    }
    return tls;
}

void tls_free(struct tls *tls)
{
    if (!tls)
        return;
    libssl.SSL_free(tls->session);
    buffer_free(&tls->output);
    free(tls);
}

enum tls_state tls_state(const struct tls *tls)
{
    return tls->state;
}

const char *tls_failure(const struct tls *tls)
{
    return tls->failure;
}

struct buffer *tls_output(struct tls *tls)
{
    return &tls->output;
}

/* A method's name is in capitals, and no TLS record starts with one. */
static bool starts_like_http(struct mayfly_bytes bytes)
{
    const char *text = bytes.data;
    return bytes.size && text[0] >= 'A' && text[0] <= 'Z';
}

void tls_read(struct tls *tls, struct mayfly_bytes received, struct buffer *plain)
{
    if (tls->awaits_first_byte && starts_like_http(received))
        tls->state = TLS_PLAIN_HTTP;
    tls->awaits_first_byte = false;
    if (tls->state != TLS_SHAKING_HANDS && tls->state != TLS_OPEN)
        return;
    tls->input = received;
    libssl.ERR_clear_error();
    int size;
    while ((size = libssl.SSL_read(tls->session, buffer_reserve(plain, SSL3_RT_MAX_PLAIN_LENGTH),
                                   SSL3_RT_MAX_PLAIN_LENGTH)) > 0)
        buffer_commit(plain, size);
    tls->input.size = 0;

    int cause = libssl.SSL_get_error(tls->session, size);
    bool has_shaken_hands = tls->state == TLS_OPEN || libssl.SSL_is_init_finished(tls->session);
    if (cause == SSL_ERROR_ZERO_RETURN && has_shaken_hands)
        tls->state = TLS_ENDED;
    else if (cause != SSL_ERROR_WANT_READ)
        fail(tls);
    else if (has_shaken_hands)
        tls->state = TLS_OPEN;
}

void tls_write(struct tls *tls, struct mayfly_bytes plain)
{
    libssl.ERR_clear_error();
    if (plain.size && tls->state != TLS_FAILED &&
        libssl.SSL_write(tls->session, plain.data, (int)plain.size) <= 0)
        fail(tls);
}

void tls_end_output(struct tls *tls)
{
    if (tls->state != TLS_FAILED)
        libssl.SSL_shutdown(tls->session);
}
