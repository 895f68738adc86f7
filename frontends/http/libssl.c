/* Finds OpenSSL's functions by name. */
#include "frontends/http/libssl.h"

#include <dlfcn.h>
#include <string.h>

#define LIBRARY "libssl.so.3"

struct libssl libssl;

static bool find_functions(void *library)
{
    bool has_all = true;
#define FIND(name) has_all &= (libssl.name = dlsym(library, #name)) != NULL;
    LIBSSL_FUNCTIONS(FIND)
    return has_all;
}

bool libssl_load(struct mayfly_error *error)
{
    static bool is_loaded;
    if (is_loaded)
        return true;
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library || !find_functions(library))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "TLS needs OpenSSL 3, such as Debian's libssl3: %s",
                           dlerror() ?: "a function is missing from " LIBRARY);
    /* A worker thread may be using it while the process exits. */
    is_loaded = libssl.OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT | OPENSSL_INIT_LOAD_SSL_STRINGS, NULL);
    return is_loaded ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot start OpenSSL: %s", libssl_take_reason());
}

const char *libssl_take_reason(void)
{
    unsigned long code = libssl.ERR_peek_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerrordesc_np(ERR_GET_REASON(code)) : libssl.ERR_reason_error_string(code);
    libssl.ERR_clear_error();
    return reason ?: "OpenSSL gives no reason";
}
