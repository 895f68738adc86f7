/* OpenSSL trusts one file, SSL_CERT_FILE, and the files with hashed names in the folders of SSL_CERT_DIR. */
#include "proxy/certificates.h"

#include "common/files.h"

#include <fnmatch.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdlib.h>

#define HEX "[0-9a-f]"
#define HASHED_NAME HEX HEX HEX HEX HEX HEX HEX HEX ".[0-9]*"

struct loading {
    X509_STORE *store;
    struct buffer list; /* the text of the one file */
    const char *folder;
};

/* A folder usually repeats the list, and it takes far longer to parse a certificate than to look for it. */
static bool load_if_new(void *context, int at, const char *name)
{
    (void)at;
    const struct loading *loading = context;
    char path[PATH_MAX];
    struct buffer text = {0};
    if (fnmatch(HASHED_NAME, name, 0) == 0 && path_format(path, "%s/%s", loading->folder, name) &&
        files_read_whole(&text, path) && !strstr(buffer_data(&loading->list), buffer_data(&text)))
        X509_STORE_load_file(loading->store, path);
    buffer_free(&text);
    return true;
}

void roots_load(X509_STORE *store)
{
    struct loading loading = {.store = store};
    const char *file = getenv(X509_get_default_cert_file_env()) ?: X509_get_default_cert_file();
    if (X509_STORE_load_file(store, file))
        files_read_whole(&loading.list, file);
    char *folders = strdup(getenv(X509_get_default_cert_dir_env()) ?: X509_get_default_cert_dir());
    for (char *rest = folders; (loading.folder = strsep(&rest, ":"));)
        files_visit(loading.folder, load_if_new, &loading);
    free(folders);
    buffer_free(&loading.list);
    ERR_clear_error();
}

bool roots_print(FILE *file)
{
    X509_STORE *store = X509_STORE_new();
    if (!store)
        return false;
    roots_load(store);
    STACK_OF(X509) *certificates = X509_STORE_get1_all_certs(store);
    bool is_printed = certificates;
    for (int i = 0; is_printed && i < sk_X509_num(certificates); i++)
        is_printed = PEM_write_X509(file, sk_X509_value(certificates, i));
    sk_X509_pop_free(certificates, X509_free);
    X509_STORE_free(store);
    return is_printed;
}
