/* A sandbox's files. Each operation sleeps until the guest has answered. */
#ifndef SERVICE_SANDBOXES_FILES_H
#define SERVICE_SANDBOXES_FILES_H

#include "service/sandboxes/call.h"
#include "service/sandboxes/user.h"

#define FILE_BYTES_MAX (256 << 20)
#define FILES_ANSWER_S 120 /* how long the guest may take over an operation */

struct files {
    struct call call; /* first, so that its handler finds the rest */
    struct user user;
    bool anywhere; /* with root's rights: the user only says where paths start, and who owns what is made */
    struct accounts *accounts; /* if set, files_begin_as leaves there any that it has had to read */
    uint64_t max_bytes;        /* for READ; 0 is FILE_BYTES_MAX */

    /* The answer to the last operation. The caller may take `content`. */
    struct buffer content;
    struct mayfly_file_entry *entries;
    size_t entry_count;

    uint32_t request;
    bool answered;
    int error_number; /* the guest's, or 0 if the operation failed in another way */

    uint32_t watcher; /* the one whose news it takes, or 0 */
    bool has_news;
};

bool files_begin(struct files *files, struct sandbox *sandbox, bool as_root, struct mayfly_error *error);
bool files_begin_as(struct files *files, struct sandbox *sandbox, const char *user,
                    struct mayfly_error *error);
void files_end(struct files *files);

/* Both are user_resolve: for the user of `files`, and for the image's user or root. */
void files_locate(const struct files *files, struct buffer *absolute, const char *path);
void files_resolve(struct buffer *absolute, const struct sandbox *sandbox, const char *path, bool as_root);

/* Like mayfly_vm_check_kernel. */
bool files_check_kernel(struct files *files, const char *feature, struct mayfly_error *error);
bool files_fail_unanswered(struct mayfly_error *error);

/* Fills in the request's user. STAT and FOLLOW give exactly one entry. */
bool files_perform(struct files *files, struct mayfly_file_request request, struct mayfly_error *error);

/* For an operation that needs only a path. */
bool files_do(struct files *files, enum mayfly_file_operation operation, const char *path,
              struct mayfly_error *error);
bool files_write(struct files *files, const char *path, struct mayfly_bytes content,
                 struct mayfly_error *error);
bool files_move(struct files *files, const char *path, const char *new_path, struct mayfly_error *error);

#endif
