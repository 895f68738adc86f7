/* To the guest the proxy is a TLS server for exactly one name, and to that name's server it is a client. */
#include "proxy/side.h"

#include "proxy/certificates.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define RECORD_BYTES 16384

static const unsigned char protocols[] = "\x08http/1.1\x08http/1.0";
#define FIRST_PROTOCOL_SIZE 9

static SSL_CTX *for_guests, *for_servers;

static int check_name(SSL *tls, int *alert, void *unused)
{
    (void)unused;
    const struct proxy_destination *destination = SSL_get_app_data(tls);
    const char *name = SSL_get_servername(tls, TLSEXT_NAMETYPE_host_name);
    *alert = SSL_AD_UNRECOGNIZED_NAME;
    bool agrees = name && head_names(destination, name, strlen(name));
    return agrees && authority_certify(tls, destination->name) ? SSL_TLSEXT_ERR_OK
                                                               : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static int choose_protocol(SSL *tls, const unsigned char **chosen, unsigned char *chosen_size,
                           const unsigned char *offered, unsigned offered_size, void *unused)
{
    (void)tls, (void)unused;
    int outcome = SSL_select_next_proto((unsigned char **)chosen, chosen_size, protocols,
                                        sizeof protocols - 1, offered, offered_size);
    return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

/* No session is ever resumed, so every connection has its names and its certificate checked. */
static SSL_CTX *make_context(const SSL_METHOD *method)
{
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION))
        return NULL;
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_RELEASE_BUFFERS);
    return context;
}

bool sides_prepare(void)
{
    for_guests = make_context(TLS_server_method());
    for_servers = make_context(TLS_client_method());
    if (!for_guests || !for_servers)
        return false;
    SSL_CTX_set_tlsext_servername_callback(for_guests, check_name);
    SSL_CTX_set_alpn_select_cb(for_guests, choose_protocol, NULL);
    SSL_CTX_set_verify(for_servers, SSL_VERIFY_PEER, NULL);
    roots_load(SSL_CTX_get_cert_store(for_servers));
    return SSL_CTX_set_alpn_protos(for_servers, protocols, FIRST_PROTOCOL_SIZE) == 0;
}

/* As a plain descriptor, since for a socket OpenSSL would make system calls that the jail does not allow. */
static bool open_side(struct side *side, int fd, SSL_CTX *context, struct traffic *traffic)
{
    *side = (struct side){.fd = fd, .tls = SSL_new(context), .traffic = traffic};
    BIO *descriptor = side->tls ? BIO_new_fd(fd, BIO_NOCLOSE) : NULL;
    if (descriptor)
        SSL_set_bio(side->tls, descriptor, descriptor);
    return descriptor;
}

bool side_accept(struct side *side, int fd, struct exchange *exchange)
{
    if (!open_side(side, fd, for_guests, &exchange->guest))
        return false;
    SSL_set_accept_state(side->tls);
    return SSL_set_app_data(side->tls, &exchange->destination);
}

bool side_connect(struct side *side, int fd, struct exchange *exchange)
{
    if (!open_side(side, fd, for_servers, &exchange->server))
        return false;
    char *name = exchange->destination.name;
    SSL_set_connect_state(side->tls);
    SSL_set_hostflags(side->tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    return name[0] && SSL_set_tlsext_host_name(side->tls, name) && SSL_set1_host(side->tls, name);
}

void side_close(struct side *side)
{
    SSL_free(side->tls);
    close(side->fd);
}

/* After a call that did nothing: true if it only has to wait. */
static bool must_wait(struct side *side, int result)
{
    int error = SSL_get_error(side->tls, result);
    side->awaited |= error == SSL_ERROR_WANT_READ ? POLLIN : error == SSL_ERROR_WANT_WRITE ? POLLOUT : 0;
    return error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE;
}

static bool shake_hands(struct side *side)
{
    ERR_clear_error();
    int result = SSL_do_handshake(side->tls);
    if (result != 1 && must_wait(side, result))
        return false;
    side->state = result == 1 ? SIDE_OPEN : SIDE_REFUSED;
    long verdict = SSL_get_verify_result(side->tls);
    if (verdict != X509_V_OK)
        snprintf(side->problem, sizeof side->problem, "the host does not trust the server's certificate: %s",
                 X509_verify_cert_error_string(verdict));
    else if (result != 1)
        snprintf(side->problem, sizeof side->problem, "the TLS handshake with the server failed: %s",
                 ERR_reason_error_string(ERR_peek_error()) ?: "it closed the connection");
    return true;
}

/* A peer that no longer reads may still have something to say, so a failure only drops the bytes. */
static bool send_some(struct side *side)
{
    struct buffer *unsent = &side->traffic->unsent;
    size_t size = unsent->size;
    if (!size)
        return false;
    ERR_clear_error();
    if (!side->is_deaf && !SSL_write_ex(side->tls, unsent->data, unsent->size, &size)) {
        if (must_wait(side, 0))
            return false;
        side->is_deaf = true;
    }
    buffer_consume(unsent, size);
    return true;
}

static bool receive_some(struct side *side)
{
    struct traffic *traffic = side->traffic;
    if (traffic->has_ended || traffic->received.size >= EXCHANGE_BUFFER_BYTES)
        return false;
    size_t size;
    ERR_clear_error();
    if (SSL_read_ex(side->tls, buffer_reserve(&traffic->received, RECORD_BYTES), RECORD_BYTES, &size)) {
        buffer_commit(&traffic->received, size);
        return true;
    }
    if (must_wait(side, 0))
        return false;
    traffic->has_ended = true;
    side->is_cut = SSL_get_error(side->tls, 0) != SSL_ERROR_ZERO_RETURN;
    return true;
}

bool side_step(struct side *side)
{
    side->awaited = 0;
    if (side->state != SIDE_OPEN)
        return side->state == SIDE_HANDSHAKING && shake_hands(side);
    bool has_sent = send_some(side);
    return receive_some(side) || has_sent;
}

void side_end(struct side *side, bool with_notice)
{
    if (side->is_deaf)
        return;
    ERR_clear_error();
    int result = with_notice && side->state == SIDE_OPEN && !side->is_cut ? SSL_shutdown(side->tls) : 0;
    if (result < 0 && must_wait(side, result))
        return;
    shutdown(side->fd, SHUT_WR);
    side->is_deaf = true;
}
