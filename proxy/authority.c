/* The certificates have every extension that RFC 5280 asks for, since Python from 3.13 insists on them. */
#include "proxy/certificates.h"

#include "common/proxy_messages.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#define CURVE "P-256"
#define SERIAL_BITS 127
#define LEAF_DAYS 365
#define EARLIEST "20200101000000Z"
#define NEVER "99991231235959Z" /* a paused sandbox may be kept for ever */

struct extension {
    int kind;
    const char *value;
};

static X509 *authority;
static EVP_PKEY *authority_key, *leaf_key;

static bool add_to_name(X509_NAME *name, const char *field, const char *text)
{
    return X509_NAME_add_entry_by_txt(name, field, MBSTRING_ASC, (const unsigned char *)text, -1, -1, 0);
}

/* The subject holds the random serial number, so that no two authorities in a list have one name. */
static X509 *begin_certificate(EVP_PKEY *key, const char *title)
{
    X509 *certificate = X509_new();
    X509_NAME *subject = X509_NAME_new();
    BIGNUM *serial = BN_new();
    char *digits = serial && BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY)
                       ? BN_bn2hex(serial)
                       : NULL;
    bool is_made = key && certificate && subject && digits && X509_set_version(certificate, X509_VERSION_3) &&
                   BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
                   add_to_name(subject, "OU", digits) && add_to_name(subject, "CN", title) &&
                   X509_set_subject_name(certificate, subject) && X509_set_pubkey(certificate, key);
    OPENSSL_free(digits);
    BN_free(serial);
    X509_NAME_free(subject);
    if (is_made)
        return certificate;
    X509_free(certificate);
    return NULL;
}

static bool sign(X509 *certificate, X509 *issuer, EVP_PKEY *issuer_key, const struct extension *extensions)
{
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    bool is_sound = X509_set_issuer_name(certificate, X509_get_subject_name(issuer));
    for (; is_sound && extensions->value; extensions++) {
        X509_EXTENSION *extension = X509V3_EXT_nconf_nid(NULL, &context, extensions->kind, extensions->value);
        is_sound = extension && X509_add_ext(certificate, extension, -1);
        X509_EXTENSION_free(extension);
    }
    return is_sound && X509_sign(certificate, issuer_key, EVP_sha256()) > 0;
}

bool authority_print_new(FILE *file)
{
    static const struct extension extensions[] = {
        {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
        {NID_key_usage, "critical,keyCertSign,cRLSign"},
        {NID_subject_key_identifier, "hash"},
        {0},
    };
    authority_key = EVP_EC_gen(CURVE);
    authority = begin_certificate(authority_key, "Mayfly sandbox authority");
    return authority && ASN1_TIME_set_string_X509(X509_getm_notBefore(authority), EARLIEST) &&
           ASN1_TIME_set_string_X509(X509_getm_notAfter(authority), NEVER) &&
           sign(authority, authority, authority_key, extensions) &&
           fprintf(file, "%08lx\n", X509_subject_name_hash(authority)) > 0 &&
           PEM_write_X509(file, authority) &&
           PEM_write_PrivateKey(file, authority_key, NULL, NULL, 0, NULL, NULL);
}

bool authority_load(struct mayfly_bytes pem)
{
    BIO *text = BIO_new_mem_buf(pem.data, (int)pem.size);
    bool is_loaded = text && (authority = PEM_read_bio_X509(text, NULL, NULL, NULL)) &&
                     (authority_key = PEM_read_bio_PrivateKey(text, NULL, NULL, "")) &&
                     (leaf_key = EVP_EC_gen(CURVE));
    BIO_free(text);
    return is_loaded;
}

/* The broker's names hold no comma, which would start another name here. */
bool authority_certify(SSL *tls, const char *name)
{
    char names[sizeof "DNS:" + PROXY_NAME_SIZE];
    snprintf(names, sizeof names, "DNS:%s", name);
    const struct extension extensions[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth"},
        {NID_subject_alt_name, names},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid:always"},
        {0},
    };
    X509 *leaf = begin_certificate(leaf_key, "Mayfly header rule");
    bool is_used = leaf && X509_time_adj_ex(X509_getm_notBefore(leaf), -1, 0, NULL) &&
                   X509_time_adj_ex(X509_getm_notAfter(leaf), LEAF_DAYS, 0, NULL) &&
                   sign(leaf, authority, authority_key, extensions) && SSL_use_certificate(tls, leaf) == 1 &&
                   SSL_use_PrivateKey(tls, leaf_key) == 1;
    X509_free(leaf);
    return is_used;
}
