/*
 * Each side's files are read into an OpenSSL context. A reload makes a new context on a worker thread, and
 * swaps it in only if it is whole. A session keeps the context that it began with.
 */
#include "frontends/http/certificates.h"

#include "common/report.h"
#include "frontends/http/libssl.h"
#include "service/runtime/fiber.h"
#include "service/runtime/work.h"

#include <string.h>
#include <sys/stat.h>

#define LOOK_S 2 /* between looks at the files */

/* For TLS 1.2, only suites with forward secrecy and authenticated encryption, as all of TLS 1.3's have. */
#define CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"

/* Changes when a file is written, or when its path comes to name another. */
struct stamp {
    uint64_t device, inode, size, changed_s, changed_ns;
};

struct side {
    bool (*fill)(SSL_CTX *context, struct mayfly_error *error);
    const char **paths[2];
    struct stamp tried[2];
    SSL_CTX *context;
};

struct certificate_files certificate_files;
static struct fiber *watcher;
static bool is_reload_due;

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

static struct side server = {.fill = fill_server,
                             .paths = {&certificate_files.chain, &certificate_files.key}};
static struct side client = {.fill = fill_client, .paths = {&certificate_files.authorities}};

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

/* Whether a file differs from when this was last asked. */
static bool has_changed(struct side *side)
{
    struct stamp now[2] = {0};
    struct stat file;
    for (int i = 0; i < 2; i++) {
        if (side->paths[i] && *side->paths[i] && stat(*side->paths[i], &file) == 0 && S_ISREG(file.st_mode))
            now[i] = (struct stamp){file.st_dev, file.st_ino, file.st_size, file.st_ctim.tv_sec,
                                    file.st_ctim.tv_nsec};
    }
    bool differs = memcmp(now, side->tried, sizeof now) != 0;
    memcpy(side->tried, now, sizeof now);
    return differs;
}

struct reload {
    struct side *side;
    bool is_due;
    SSL_CTX *context;
    struct mayfly_error error;
};

static void read_if_due(void *argument)
{
    struct reload *reload = argument;
    reload->is_due |= has_changed(reload->side);
    if (reload->is_due)
        reload->context = make_context(reload->side, &reload->error);
}

static void renew(struct side *side, bool is_due)
{
    struct reload reload = {.side = side, .is_due = is_due};
    if (!side->context || !*side->paths[0])
        return;
    work_run(read_if_due, &reload);
    if (reload.context) {
        libssl.SSL_CTX_free(side->context);
        side->context = reload.context;
        report("read %s again, for new TLS connections", *side->paths[0]);
    } else if (reload.is_due) {
        report("%s; what was read before stays in use", reload.error.message);
    }
}

static void watch(void *unused)
{
    (void)unused;
    for (;;) {
        for (double next_s = clock_now_s() + LOOK_S; !is_reload_due && fiber_sleep(next_s);)
            continue;
        bool is_due = is_reload_due;
        is_reload_due = false;
        renew(&server, is_due);
        renew(&client, is_due);
    }
}

static bool open_side(struct side *side, struct mayfly_error *error)
{
    if (side->context)
        return true;
    has_changed(side);
    if (!libssl_load(error) || !(side->context = make_context(side, error)))
        return false;
    if (!watcher && *side->paths[0])
        watcher = allocated(fiber_start(watch, NULL));
    return true;
}

bool certificates_open(struct mayfly_error *error)
{
    if (!certificate_files.chain != !certificate_files.key)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "--tls-cert and --tls-key go together");
    return (!certificate_files.chain || open_side(&server, error)) &&
           (!certificate_files.authorities || open_side(&client, error));
}

bool certificates_prepare_client(struct mayfly_error *error)
{
    return open_side(&client, error);
}

void certificates_reload(void)
{
    is_reload_due = true;
    if (watcher)
        fiber_wake(watcher);
}

SSL_CTX *certificates_of_server(void)
{
    return server.context;
}

SSL_CTX *certificates_of_client(void)
{
    return client.context;
}
