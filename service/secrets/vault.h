/*
 * The vault holds secrets: named values that a key's owner stores, and that only header rules can use. With a
 * state folder, each is also the file secrets/ID.secret there.
 */
#ifndef SERVICE_SECRETS_VAULT_H
#define SERVICE_SECRETS_VAULT_H

#include "common/json.h"
#include "service/runtime/owner.h"
#include "service/runtime/token.h"
#include "service/shared/shared.h"

#include <sys/queue.h>

#define VAULT_ID_PREFIX "sec_"
#define VAULT_RANDOM_PREFIX "v2."
#define VAULT_NAME_MAX 128
#define VAULT_VALUE_BYTES_MAX 16384
#define VAULT_SECRETS_MAX 1000 /* of one owner */

struct vault_entry {
    char id[sizeof VAULT_ID_PREFIX - 1 + TOKEN_SIZE];
    struct owner *owner;
    char name[VAULT_NAME_MAX + 1];
    char random[TOKEN_SIZE]; /* if not "", rules reach it only by this, and never by its name */
    char *value, *metadata;  /* owned; the second is a JSON object */
    uint64_t version;
    double created_s, updated_s;
    uint64_t change; /* its number, for other nodes */
    TAILQ_ENTRY(vault_entry) link;
};

/* Oldest first. A pointer to an entry is good only until its holder sleeps. */
TAILQ_HEAD(vault_entries, vault_entry);
extern struct vault_entries vault_entries;

/* ---- vault.c ---- */

/* By its id, or by a name of the caller's own in any case. NULL with an error if there is none. */
struct vault_entry *vault_find(const struct owner *caller, const char *id_or_name,
                               struct mayfly_error *error);

/* The present value behind a name, or behind VAULT_RANDOM_PREFIX and a random part. The error may go to a
 * guest. */
const char *vault_resolve(const struct owner *owner, const char *reference, struct mayfly_error *error);

/* These sleep until the change is durable. An update without `metadata` keeps what there is. */
struct vault_entry *vault_create(struct owner *owner, const char *name, const char *value,
                                 yyjson_val *metadata, bool is_randomized, struct mayfly_error *error);
struct vault_entry *vault_update(const struct owner *caller, const char *id_or_name, const char *value,
                                 yyjson_val *metadata, struct mayfly_error *error);
bool vault_delete(const struct owner *caller, const char *id_or_name, struct mayfly_error *error);

/* Between nodes, the version with the later time of change wins, and a deletion wins over all. */
extern const struct shared_kind vault_kind;

/* Lists an entry in place of any that has its id, and takes it over. */
void vault_list(struct vault_entry *entry);
void vault_entry_free(struct vault_entry **entry); /* of one that is not listed; takes NULL */

bool vault_name_is_valid(const char *name); /* in lower case */

/* Whether it may be the value of a header. No error repeats it. */
bool vault_check_value(const char *value, struct mayfly_error *error);

/* ---- vault_files.c ---- */

/* Lists what the folder holds. A file that cannot be read is reported, and left alone. */
bool vault_open(const char *state_directory, struct mayfly_error *error);

/* A record is the line "mayfly-secret VERSION", then a JSON object, which holds the value. */
void vault_write_record(struct buffer *text, const struct vault_entry *entry);
struct vault_entry *vault_read_record(struct mayfly_bytes record, struct mayfly_error *error);

/* These sleep, and do nothing if the vault was never opened. */
bool vault_write_file(const struct vault_entry *entry, struct mayfly_error *error);
bool vault_remove_file(const char *id, struct mayfly_error *error);

#endif
