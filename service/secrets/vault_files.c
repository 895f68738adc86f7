/* The files of the vault. They are private to the server's user, and are not encrypted. */
#include "service/secrets/vault.h"

#include "common/error.h"
#include "common/fields.h"
#include "common/files.h"
#include "service/accounting/audit.h"
#include "service/runtime/durable.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define FIRST_LINE "mayfly-secret 1\n"
#define SUFFIX ".secret"
#define SECONDS_MAX 1e12

static char folder[PATH_MAX];

void vault_write_record(struct buffer *text, const struct vault_entry *entry)
{
    buffer_append_string(text, FIRST_LINE "{");
    member_string(text, "id", entry->id);
    member_string(text, "owner", entry->owner->name);
    member_string(text, "name", entry->name);
    member_string(text, "random", entry->random);
    member_string(text, "value", entry->value);
    member_json(text, "metadata", entry->metadata);
    member_number(text, "version", entry->version);
    member_number(text, "created", entry->created_s);
    member_number(text, "updated", entry->updated_s);
    buffer_append_string(text, "}\n");
}

static bool read_members(struct vault_entry *entry, yyjson_val *root, struct mayfly_error *error)
{
    const char *id = json_get_text(root, "id"), *name = json_get_text(root, "name");
    const char *random = json_get_text(root, "random"), *value = json_get_c_string(json_get(root, "value"));
    if (strncmp(id, VAULT_ID_PREFIX, strlen(VAULT_ID_PREFIX)) != 0 ||
        !token_is_well_formed(id + strlen(VAULT_ID_PREFIX)) || !vault_name_is_valid(name) ||
        (random[0] && !token_is_well_formed(random)) || !value)
        return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "it is damaged");
    snprintf(entry->id, sizeof entry->id, "%s", id);
    snprintf(entry->name, sizeof entry->name, "%s", name);
    snprintf(entry->random, sizeof entry->random, "%s", random);
    entry->value = allocated(strdup(value));
    yyjson_val *metadata = NULL;
    if (!vault_check_value(value, error) || !field_string_map(root, "metadata", &metadata, error))
        return false;
    entry->metadata = value_keep(metadata, "{}");
    return field_required(root, "owner", error) && field_owner(root, &entry->owner, error) &&
           field_count(root, "version", 1, UINT64_MAX, &entry->version, error) &&
           field_number(root, "created", 0, SECONDS_MAX, &entry->created_s, error) &&
           field_number(root, "updated", 0, SECONDS_MAX, &entry->updated_s, error);
}

struct vault_entry *vault_read_record(struct mayfly_bytes record, struct mayfly_error *error)
{
    struct mayfly_bytes line;
    if (!bytes_split(&record, &line, strlen(FIRST_LINE)) || !bytes_equal_string(line, FIRST_LINE)) {
        mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "it is damaged, or from a newer release");
        return NULL;
    }
    SCOPED(document_free) yyjson_doc *document = json_parse(record, error);
    struct vault_entry *entry = allocated(calloc(1, sizeof *entry));
    if (!read_members(entry, yyjson_doc_get_root(document), error))
        vault_entry_free(&entry);
    return entry;
}

bool vault_write_file(const struct vault_entry *entry, struct mayfly_error *error)
{
    char path[PATH_MAX];
    path_format(path, "%s/%s" SUFFIX, folder, entry->id);
    SCOPED(buffer_free) struct buffer record = {0};
    vault_write_record(&record, entry);
    return !folder[0] || durable_replace(path, buffer_bytes(&record), error);
}

bool vault_remove_file(const char *id, struct mayfly_error *error)
{
    char path[PATH_MAX];
    path_format(path, "%s/%s" SUFFIX, folder, id);
    return !folder[0] || durable_remove(path, error);
}

static bool load_if_secret(void *unused, int at, const char *name)
{
    (void)unused, (void)at;
    char path[PATH_MAX];
    const char *suffix = strchr(name, '.');
    if (!suffix || strcmp(suffix, SUFFIX) != 0 || !path_format(path, "%s/%s", folder, name))
        return true;
    SCOPED(buffer_free) struct buffer record = {0};
    struct mayfly_error error;
    struct vault_entry *entry = NULL;
    if (!files_read_whole(&record, path))
        mayfly_fail(&error, MAYFLY_ERROR_DAMAGED, "%s", strerror(errno));
    else
        entry = vault_read_record(buffer_bytes(&record), &error);
    /* A copy under another name would come back after the secret was deleted. */
    if (entry && !bytes_equal_string((struct mayfly_bytes){name, suffix - name}, entry->id)) {
        mayfly_fail(&error, MAYFLY_ERROR_DAMAGED, "it is another secret's file");
        vault_entry_free(&entry);
    }
    if (entry)
        vault_list(entry);
    else
        report("cannot read the secret %s: %s", path, error.message);
    return true;
}

bool vault_open(const char *state_directory, struct mayfly_error *error)
{
    path_format(folder, "%s/secrets", state_directory);
    if (!durable_make_folder(folder, error))
        return false;
    if (!files_visit(folder, load_if_secret, NULL))
        return error_from_errno(error, "cannot list the files in %s", folder);
    draft_sweep(folder);
    return true;
}
