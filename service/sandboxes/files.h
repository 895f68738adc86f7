/* A sandbox's files. Each operation sleeps until the guest has answered. */
#ifndef SERVICE_SANDBOXES_FILES_H
#define SERVICE_SANDBOXES_FILES_H

#include "service/sandboxes/call.h"

#define FILE_BYTES_MAX (256 << 20)

struct files {
    struct call call; /* first, so that its handler finds the rest */
    bool as_root;
    uint64_t max_bytes; /* for READ; 0 is FILE_BYTES_MAX */

    /* The answer to the last operation. The caller may take `content`. */
    struct buffer content;
    struct mayfly_file_entry *entries;
    size_t entry_count;

    uint32_t request;
    bool answered;
    int error_number;
};

bool files_begin(struct files *files, struct sandbox *sandbox, bool as_root, struct mayfly_error *error);
void files_end(struct files *files);

/* Appends the absolute form of a path, once a call has begun. A tilde is the user's HOME, as in a command. */
void files_resolve(struct buffer *absolute, const struct sandbox *sandbox, const char *path, bool as_root);

/* READ, STAT (which gives exactly one entry), LIST, MKDIR or REMOVE. */
bool files_do(struct files *files, enum mayfly_file_operation operation, const char *path,
              struct mayfly_error *error);
bool files_write(struct files *files, const char *path, struct mayfly_bytes content,
                 struct mayfly_error *error);
bool files_move(struct files *files, const char *path, const char *new_path, struct mayfly_error *error);

#endif
