/* The list of secrets. Changes take turns, and each reaches the disk before it reaches the list. */
#include "service/secrets/vault.h"

#include "common/fields.h"
#include "service/runtime/errors.h"
#include "service/runtime/fiber.h"

#include <ctype.h>
#include <sodium.h>
#include <stdlib.h>

enum {
    METADATA_ENTRIES_MAX = 32,
    METADATA_KEY_BYTES_MAX = 128,
    METADATA_VALUE_BYTES_MAX = 1024,
    METADATA_TOTAL_BYTES_MAX = 8192,
};

struct vault_entries vault_entries = TAILQ_HEAD_INITIALIZER(vault_entries);

static struct fiber_lock changing;

void vault_entry_free(struct vault_entry **held)
{
    struct vault_entry *entry = *held;
    *held = NULL;
    if (!entry)
        return;
    if (entry->value)
        sodium_memzero(entry->value, strlen(entry->value));
    free(entry->value);
    free(entry->metadata);
    free(entry);
}

static struct vault_entry *find_id(const char *id)
{
    struct vault_entry *entry;
    TAILQ_FOREACH (entry, &vault_entries, link)
        if (strcmp(entry->id, id) == 0)
            break;
    return entry;
}

/* An owner who has inherited from `default` may have two of a name, and then means the newer. */
static struct vault_entry *find_name(const struct owner *owner, const char *name)
{
    struct vault_entry *entry, *newest = NULL;
    TAILQ_FOREACH (entry, &vault_entries, link)
        if (owner_has(owner, entry->owner) && strcasecmp(entry->name, name) == 0)
            newest = entry;
    return newest;
}

static struct vault_entry *find_random(const struct owner *owner, const char *random)
{
    struct vault_entry *entry;
    TAILQ_FOREACH (entry, &vault_entries, link)
        if (owner_has(owner, entry->owner) && entry->random[0] && strcmp(entry->random, random) == 0)
            break;
    return entry;
}

static void unlist(struct vault_entry *entry)
{
    TAILQ_REMOVE(&vault_entries, entry, link);
    vault_entry_free(&entry);
}

void vault_list(struct vault_entry *entry)
{
    struct vault_entry *replaced = find_id(entry->id), *older = TAILQ_LAST(&vault_entries, vault_entries);
    while (older && older->created_s > entry->created_s)
        older = TAILQ_PREV(older, vault_entries, link);
    if (older)
        TAILQ_INSERT_AFTER(&vault_entries, older, entry, link);
    else
        TAILQ_INSERT_HEAD(&vault_entries, entry, link);
    if (replaced)
        unlist(replaced);
    entry->change = shared_note_change();
}

struct vault_entry *vault_find(const struct owner *caller, const char *id_or_name, struct mayfly_error *error)
{
    struct vault_entry *entry = find_id(id_or_name) ?: find_name(caller, id_or_name);
    if (entry && owner_sees(caller, entry->owner))
        return entry;
    mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND, "the secret %.128s was not found", id_or_name);
    return NULL;
}

const char *vault_resolve(const struct owner *owner, const char *reference, struct mayfly_error *error)
{
    if (!shared_check_current(error))
        return NULL;
    owner = owner_holder(owner);
    bool is_random = strncmp(reference, VAULT_RANDOM_PREFIX, strlen(VAULT_RANDOM_PREFIX)) == 0;
    const struct vault_entry *entry =
        is_random ? find_random(owner, reference + strlen(VAULT_RANDOM_PREFIX)) : find_name(owner, reference);
    if (entry && (is_random || !entry->random[0]))
        return entry->value;
    if (is_random)
        mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND, "no secret has that randomized placeholder");
    else if (entry)
        mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND,
                    "the secret %s can be used only through its randomized placeholder", entry->name);
    else
        mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND, "the secret %.128s was not found", reference);
    return NULL;
}

bool vault_name_is_valid(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-");
    return length && length <= VAULT_NAME_MAX && !name[length] &&
           strncmp(name, VAULT_ID_PREFIX, strlen(VAULT_ID_PREFIX)) != 0;
}

bool vault_check_value(const char *value, struct mayfly_error *error)
{
    if (strlen(value) > VAULT_VALUE_BYTES_MAX)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a value may be at most %d bytes",
                           VAULT_VALUE_BYTES_MAX);
    for (const char *next = value; *next; next++)
        if (iscntrl((unsigned char)*next) && *next != '\t')
            return mayfly_fail(
                error, MAYFLY_ERROR_INVALID,
                "a value goes into a header, so it may not hold a line break or another control "
                "character, even at its end");
    return utf8_is_valid(bytes_of_string(value)) ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID, "a value must be valid Unicode");
}

static bool check_metadata(yyjson_val *metadata, struct mayfly_error *error)
{
    size_t index, count, total = 0;
    bool fits = yyjson_obj_size(metadata) <= METADATA_ENTRIES_MAX;
    yyjson_val *key, *value;
    yyjson_obj_foreach (metadata, index, count, key, value) {
        fits &= yyjson_get_len(key) <= METADATA_KEY_BYTES_MAX &&
                yyjson_get_len(value) <= METADATA_VALUE_BYTES_MAX;
        total += yyjson_get_len(key) + yyjson_get_len(value);
    }
    return (fits && total <= METADATA_TOTAL_BYTES_MAX) ||
           mayfly_fail(
               error, MAYFLY_ERROR_INVALID,
               "a secret's metadata may have %d entries, with keys of %d bytes, values of %d, and %d in all",
               METADATA_ENTRIES_MAX, METADATA_KEY_BYTES_MAX, METADATA_VALUE_BYTES_MAX,
               METADATA_TOTAL_BYTES_MAX);
}

/* Stores the version that follows `last`. */
static struct vault_entry *put(const struct vault_entry *last, const char *value, yyjson_val *metadata,
                               struct mayfly_error *error)
{
    if (!vault_check_value(value, error) || !check_metadata(metadata, error))
        return NULL;
    struct vault_entry *entry = allocated(malloc(sizeof *entry));
    *entry = *last;
    entry->value = allocated(strdup(value));
    entry->metadata = value_keep(metadata, last->metadata ?: "{}");
    entry->updated_s = entry->version++ ? shared_clock_s(last->updated_s) : entry->created_s;
    if (vault_write_file(entry, error))
        vault_list(entry);
    else
        vault_entry_free(&entry);
    return entry;
}

static bool check_new(const struct vault_entry *entry, struct mayfly_error *error)
{
    if (find_name(entry->owner, entry->name))
        return mayfly_fail(error, SERVE_ERROR_CONFLICT, "there is already a secret named %s", entry->name);
    size_t count = 0;
    const struct vault_entry *other;
    TAILQ_FOREACH (other, &vault_entries, link)
        count += other->owner == entry->owner;
    return count < VAULT_SECRETS_MAX ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID, "a key may have at most %d secrets", VAULT_SECRETS_MAX);
}

struct vault_entry *vault_create(struct owner *owner, const char *name, const char *value,
                                 yyjson_val *metadata, bool is_randomized, struct mayfly_error *error)
{
    struct vault_entry first = {.id = VAULT_ID_PREFIX, .owner = owner};
    for (size_t i = 0; i < VAULT_NAME_MAX && name[i]; i++)
        first.name[i] = (char)tolower((unsigned char)name[i]);
    if (strlen(name) > VAULT_NAME_MAX || !vault_name_is_valid(first.name)) {
        mayfly_fail(
            error, MAYFLY_ERROR_INVALID,
            "a secret's name is 1 to %d letters, digits, _ and -, and does not start with " VAULT_ID_PREFIX,
            VAULT_NAME_MAX);
        return NULL;
    }
    token_make(first.id + strlen(VAULT_ID_PREFIX));
    if (is_randomized)
        token_make(first.random);
    FIBER_LOCKED(&changing);
    first.created_s = shared_clock_s(0);
    return check_new(&first, error) ? put(&first, value, metadata, error) : NULL;
}

struct vault_entry *vault_update(const struct owner *caller, const char *id_or_name, const char *value,
                                 yyjson_val *metadata, struct mayfly_error *error)
{
    FIBER_LOCKED(&changing);
    const struct vault_entry *last = vault_find(caller, id_or_name, error);
    return last ? put(last, value, metadata, error) : NULL;
}

static bool remove_entry(struct vault_entry *entry, struct mayfly_error *error)
{
    if (!tombstone_add(entry->id, "", shared_clock_s(0), error) || !vault_remove_file(entry->id, error))
        return false;
    unlist(entry);
    return true;
}

bool vault_delete(const struct owner *caller, const char *id_or_name, struct mayfly_error *error)
{
    FIBER_LOCKED(&changing);
    struct vault_entry *entry = vault_find(caller, id_or_name, error);
    if (!entry)
        return false;
    /* Nodes that were apart may each have made one of the name, and none must take this one's place. */
    for (struct vault_entry *older = TAILQ_FIRST(&vault_entries), *next; older != entry; older = next) {
        next = TAILQ_NEXT(older, link);
        if (older->owner == entry->owner && strcasecmp(older->name, id_or_name) == 0 &&
            !remove_entry(older, error))
            return false;
    }
    return remove_entry(entry, error);
}

static void write_changed(struct buffer *text, uint64_t since)
{
    const struct vault_entry *entry;
    TAILQ_FOREACH (entry, &vault_entries, link) {
        if (entry->change <= since)
            continue;
        SCOPED(buffer_free) struct buffer record = {0};
        vault_write_record(&record, entry);
        json_write_item(text);
        json_write_c_string(text, record.data);
    }
}

static bool is_later(const struct vault_entry *entry, const struct vault_entry *other)
{
    if (entry->updated_s != other->updated_s)
        return entry->updated_s > other->updated_s;
    return (strcmp(entry->value, other->value) ?: strcmp(entry->metadata, other->metadata)) > 0;
}

static bool merge(yyjson_val *record, struct mayfly_error *error)
{
    FIBER_LOCKED(&changing);
    SCOPED(vault_entry_free) struct vault_entry *entry = vault_read_record(json_get_bytes(record), error);
    if (!entry)
        return false;
    const struct vault_entry *known = find_id(entry->id);
    if (tombstone_time_s(entry->id, "") || (known && !is_later(entry, known)))
        return true;
    if (!vault_write_file(entry, error))
        return false;
    vault_list(entry);
    entry = NULL;
    return true;
}

static bool bury(struct mayfly_error *error)
{
    FIBER_LOCKED(&changing);
    for (struct vault_entry *entry = TAILQ_FIRST(&vault_entries), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        if (!tombstone_time_s(entry->id, ""))
            continue;
        if (!vault_remove_file(entry->id, error))
            return false;
        unlist(entry);
    }
    return true;
}

const struct shared_kind vault_kind = {"secrets", write_changed, merge, bury};
