/*
 * An addon for Node, which reseeds OpenSSL each time it is loaded. JavaScript has no way to do that. It uses
 * no C library, so it suits a Node that was built for glibc or for musl.
 */
#include <stddef.h>

int RAND_poll(void) __attribute__((weak)); /* Node may have been built without OpenSSL */
int napi_throw_error(void *environment, const char *code, const char *message);
void *napi_register_module_v1(void *environment, void *exports);

void *napi_register_module_v1(void *environment, void *exports)
{
    if (!RAND_poll || !RAND_poll())
        napi_throw_error(environment, NULL, "OpenSSL cannot be reached, or has failed");
    return exports;
}
