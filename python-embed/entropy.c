/*
 * Reseeds generators from getrandom. Every job pays for this, so the state of a random.Random is written
 * directly: its seed method costs as much as the rest of a short job's start.
 */
#include "entropy.h"

#include "module.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/random.h>

#define TWISTER_WORDS 624

/* RandomObject in CPython's Modules/_randommodule.c. */
struct twister {
    PyObject base;
    int index;
    uint32_t state[TWISTER_WORDS];
};

static PyObject *known_twisters;
static bool python_has_more;
static void (*openssl_seed)(const void *bytes, int size);
static void (*sqlite_randomness)(int size, void *bytes);

static void draw(void *bytes, size_t size)
{
    if (getrandom(bytes, size, 0) != (ssize_t)size)
        Py_FatalError("getrandom failed");
}

static uint64_t rotate_left(uint64_t value, int bits)
{
    return value << bits | value >> (64 - bits);
}

/* Stretches 256 bits over the whole state with xoshiro256++. */
static void reseed_twister(struct twister *twister)
{
    uint64_t seed[4];
    draw(seed, sizeof(seed));
    for (int i = 0; i < TWISTER_WORDS; i += 2) {
        uint64_t output = rotate_left(seed[0] + seed[3], 23) + seed[0], shifted = seed[1] << 17;
        memcpy(&twister->state[i], &output, sizeof(output));
        seed[2] ^= seed[0];
        seed[3] ^= seed[1];
        seed[1] ^= seed[2];
        seed[0] ^= seed[3];
        seed[2] ^= shifted;
        seed[3] = rotate_left(seed[3], 45);
    }
    twister->index = TWISTER_WORDS;
}

void entropy_reseed_twisters(void)
{
    for (Py_ssize_t i = 0; known_twisters && i < PyList_GET_SIZE(known_twisters); i++)
        reseed_twister((struct twister *)PyList_GET_ITEM(known_twisters, i));
}

static int search_library(struct dl_phdr_info *library, size_t Py_UNUSED(size), void *Py_UNUSED(context))
{
    bool is_openssl = strstr(library->dlpi_name, "/libcrypto.so");
    if (!is_openssl && !strstr(library->dlpi_name, "/_sqlite3."))
        return 0;
    void *handle = dlopen(library->dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
    if (handle && is_openssl)
        openssl_seed = dlsym(handle, "RAND_seed");
    else if (handle)
        sqlite_randomness = dlsym(handle, "sqlite3_randomness");
    return 0;
}

void entropy_find_libraries(void)
{
    dl_iterate_phdr(search_library, NULL);
}

void entropy_reseed_libraries(void)
{
    /* This reseeds OpenSSL's primary generator, and each of the others follows at its next use. */
    if (openssl_seed) {
        unsigned char seed[32];
        draw(seed, sizeof(seed));
        openssl_seed(seed, sizeof(seed));
    }
    /* Asked for no bytes, SQLite forgets its state, and seeds itself at its next use. */
    if (sqlite_randomness)
        sqlite_randomness(0, NULL);
}

void entropy_prepare(PyObject *twisters, bool needs_python)
{
    known_twisters = Py_NewRef(twisters);
    python_has_more = needs_python;
    entropy_find_libraries();
}

bool entropy_refresh(void)
{
    entropy_reseed_twisters();
    entropy_reseed_libraries();
    return !python_has_more || module_run("mayfly_guest.entropy", "reseed_preloaded", NULL);
}
