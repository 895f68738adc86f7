/* A large immutable file that is known by its hash: a layer or a template. */
#ifndef LIBRARY_STORE_BLOB_H
#define LIBRARY_STORE_BLOB_H

#include "common/hash.h"

enum blob_kind {
    BLOB_LAYER,    /* the hash covers the whole file */
    BLOB_SNAPSHOT, /* the file ends with the hash of the rest */
};

enum blob_check {
    BLOB_IF_CHANGED, /* trust the last verification while the file's size and ctime stay the same */
    BLOB_ALWAYS,
};

struct blob {
    char *path; /* NULL unless it is open */
    int fd;
    enum blob_kind kind;
    struct hash hash;
};

/* Opens it for reading, without verifying it. */
bool blob_open(struct blob *blob, const char *path, enum blob_kind kind, struct hash hash,
               struct mayfly_error *error);
void blob_close(struct blob *blob); /* harmless on a zeroed blob */
bool blob_verify(const struct blob *blob, enum blob_check check, struct mayfly_error *error);

/* Pins it: makes sure that `directory` holds an undamaged link to it or copy of it, named by its hash. */
bool blob_pin(const struct blob *blob, const char *directory, struct mayfly_error *error);

/* Removes a pin. The file that it was a link to need not be hashed again. */
void blob_unpin(int directory_fd, struct hash hash);

#endif
