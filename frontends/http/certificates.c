/*
 * Each side's files are read into an OpenSSL context. A reload makes a new context on a worker thread, and
 * swaps it in only if it is whole. A session keeps the context that it began with.
 */
#include "frontends/http/certificates.h"

#include "common/report.h"
#include "frontends/http/libssl.h"
#include "service/runtime/followed.h"
#include "service/runtime/work.h"

/* For TLS 1.2, only suites with forward secrecy and authenticated encryption, as all of TLS 1.3's have. */
#define CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"

struct side {
    struct followed files; /* first, so that its handler finds the rest */
    bool (*fill)(SSL_CTX *context, struct mayfly_error *error);
    SSL_CTX *context;
};

struct certificate_files certificate_files;

static int refuse_passphrase(char *passphrase, int size, int is_writing, void *was_asked)
{
    (void)passphrase, (void)size, (void)is_writing;
    if (was_asked)
        *(bool *)was_asked = true;
    return -1;
}

static bool fail_to_read(const char *what, const char *path, struct mayfly_error *error)
{
    bool is_of_system = ERR_SYSTEM_ERROR(libssl.ERR_peek_error());
    return mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot read %s%s from %s: %s", what,
                       is_of_system ? "" : " in PEM form", path, libssl_take_reason());
}

static bool fill_server(SSL_CTX *context, struct mayfly_error *error)
{
    const char *chain = certificate_files.chain, *key = certificate_files.key;
    bool is_encrypted = false;
    libssl.SSL_CTX_set_default_passwd_cb_userdata(context, &is_encrypted);
    bool has_key = libssl.SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) == 1;
    libssl.SSL_CTX_set_default_passwd_cb_userdata(context, NULL);
    if (is_encrypted)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "the TLS key in %s is encrypted; `openssl pkey` makes a copy with no passphrase",
                           key);
    if (!has_key)
        return fail_to_read("a TLS key", key, error);
    if (libssl.SSL_CTX_use_certificate_chain_file(context, chain) != 1)
        return fail_to_read("TLS certificates", chain, error);
    if (libssl.SSL_CTX_check_private_key(context) != 1)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "the TLS key in %s does not belong to the first certificate in %s", key, chain);
    if (libssl.X509_cmp_current_time(libssl.X509_get0_notAfter(libssl.SSL_CTX_get0_certificate(context))) < 0)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the TLS certificate in %s has expired", chain);
    return true;
}

static bool fill_client(SSL_CTX *context, struct mayfly_error *error)
{
    const char *path = certificate_files.authorities;
    libssl.SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    X509_VERIFY_PARAM *checks = libssl.SSL_CTX_get0_param(context);
    libssl.X509_VERIFY_PARAM_set_flags(checks,
                                       X509_V_FLAG_PARTIAL_CHAIN); /* what is trusted need not be a root */
    libssl.X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return (path ? libssl.SSL_CTX_load_verify_file(context, path)
                 : libssl.SSL_CTX_set_default_verify_paths(context)) == 1 ||
           fail_to_read("TLS authorities", path ?: "the system's store", error);
}

static struct side server = {.fill = fill_server}, client = {.fill = fill_client};

static SSL_CTX *make_context(const struct side *side, struct mayfly_error *error)
{
    libssl.ERR_clear_error();
    SSL_CTX *context = libssl.SSL_CTX_new(libssl.TLS_method());
    if (!context || !libssl.SSL_CTX_set_cipher_list(context, CIPHERS)) {
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot set up TLS: %s", libssl_take_reason());
        libssl.SSL_CTX_free(context);
        return NULL;
    }
    /* The system's settings may ask for more. */
    if (libssl.SSL_CTX_ctrl(context, SSL_CTRL_GET_MIN_PROTO_VERSION, 0, NULL) < TLS1_2_VERSION)
        libssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL);
    libssl.SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    libssl.SSL_CTX_ctrl(context, SSL_CTRL_MODE, SSL_MODE_RELEASE_BUFFERS, NULL);
    libssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, NULL); /* tickets remain */
    libssl.SSL_CTX_set_default_passwd_cb(context, refuse_passphrase);
    if (side->fill(context, error))
        return context;
    libssl.SSL_CTX_free(context);
    return NULL;
}

struct renewal {
    const struct side *side;
    SSL_CTX *context;
    struct mayfly_error error;
};

static void make_on_thread(void *argument)
{
    struct renewal *renewal = argument;
    renewal->context = make_context(renewal->side, &renewal->error);
}

static void renew(struct followed *files)
{
    struct side *side = (struct side *)files;
    struct renewal renewal = {.side = side};
    work_run(make_on_thread, &renewal);
    if (!renewal.context) {
        report("%s; what was read before stays in use", renewal.error.message);
        return;
    }
    libssl.SSL_CTX_free(side->context);
    side->context = renewal.context;
    report("read %s again, for new TLS connections", files->paths[0]);
}

static bool open_side(struct side *side, const char *path, const char *other_path, struct mayfly_error *error)
{
    if (side->context)
        return true;
    side->files = (struct followed){.paths = {path, other_path}};
    followed_open(&side->files);
    if (!libssl_load(error) || !(side->context = make_context(side, error)))
        return false;
    if (side->files.problem)
        report("a change of a TLS file will not be noticed: %s", side->files.problem);
    if (path)
        followed_start(&side->files, renew);
    return true;
}

bool certificates_open(struct mayfly_error *error)
{
    const char *chain = certificate_files.chain, *key = certificate_files.key;
    if (!chain != !key)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "--tls-cert and --tls-key go together");
    return (!chain || open_side(&server, chain, key, error)) &&
           (!certificate_files.authorities || certificates_prepare_client(error));
}

bool certificates_prepare_client(struct mayfly_error *error)
{
    return open_side(&client, certificate_files.authorities, NULL, error);
}

void certificates_reload(void)
{
    followed_hurry(&server.files);
    followed_hurry(&client.files);
}

SSL_CTX *certificates_of_server(void)
{
    return server.context;
}

SSL_CTX *certificates_of_client(void)
{
    return client.context;
}
