/*
 * The system's OpenSSL, loaded only when TLS is asked for. Linking it would slow the start of every `mayfly`
 * command, and a copy of our own would miss the system's security updates.
 */
#ifndef HTTP_LIBSSL_H
#define HTTP_LIBSSL_H

#include <mayfly.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

/* clang-format off */
#define LIBSSL_FUNCTIONS(X) \
    X(BIO_clear_flags) X(BIO_get_data) X(BIO_meth_new) X(BIO_meth_set_ctrl) X(BIO_meth_set_read) \
    X(BIO_meth_set_write) X(BIO_new) X(BIO_set_data) X(BIO_set_flags) \
    X(ERR_clear_error) X(ERR_peek_error) X(ERR_reason_error_string) X(OPENSSL_init_ssl) \
    X(SSL_CTX_check_private_key) X(SSL_CTX_ctrl) X(SSL_CTX_free) X(SSL_CTX_get0_certificate) \
    X(SSL_CTX_get0_param) X(SSL_CTX_load_verify_file) X(SSL_CTX_new) X(SSL_CTX_set_default_passwd_cb) \
    X(SSL_CTX_set_default_passwd_cb_userdata) X(SSL_CTX_set_default_verify_paths) X(SSL_CTX_set_options) \
    X(SSL_CTX_set_cipher_list) X(SSL_CTX_set_verify) X(SSL_CTX_use_PrivateKey_file) \
    X(SSL_CTX_use_certificate_chain_file) \
    X(SSL_ctrl) X(SSL_free) X(SSL_get0_param) X(SSL_get_error) X(SSL_get_verify_result) \
    X(SSL_is_init_finished) X(SSL_new) X(SSL_read) X(SSL_set_accept_state) X(SSL_set_bio) \
    X(SSL_set_connect_state) X(SSL_shutdown) X(SSL_write) X(TLS_method) \
    X(X509_VERIFY_PARAM_set1_host) X(X509_VERIFY_PARAM_set1_ip_asc) X(X509_VERIFY_PARAM_set_flags) \
    X(X509_VERIFY_PARAM_set_hostflags) X(X509_cmp_current_time) X(X509_get0_notAfter) \
    X(X509_verify_cert_error_string)
/* clang-format on */

#define LIBSSL_MEMBER(name) __typeof__(name) *(name);
extern struct libssl {
    LIBSSL_FUNCTIONS(LIBSSL_MEMBER)
} libssl;

/* Fills in `libssl`, unless that has been done. */
bool libssl_load(struct mayfly_error *error);

/* The first cause of this thread's latest failure, which it then forgets. The text is a constant. */
const char *libssl_take_reason(void);

#endif
