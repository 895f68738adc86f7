/* The routes of secrets. No reply holds a value. */
#include "frontends/e2b/secrets.h"

#include "common/fields.h"
#include "frontends/e2b/e2b.h"
#include "service/secrets/vault.h"

#include <stdio.h>

enum {
    PAGE_MAX = 100
};

static void write_secret(struct buffer *text, const struct vault_entry *entry, bool with_placeholder)
{
    buffer_append_byte(text, '{');
    member_string(text, "secretID", entry->id);
    member_string(text, "name", entry->name);
    e2b_write_owner(text, entry->owner);
    member_number(text, "currentVersion", entry->version);
    member_json(text, "metadata", entry->metadata);
    member_time(text, "createdAt", entry->created_s);
    member_time(text, "updatedAt", entry->updated_s);
    member_bool(text, "randomizedPlaceholder", entry->random[0]);
    if (with_placeholder && entry->random[0])
        buffer_printf(text, ",\"placeholder\":\"${e2b.secrets." VAULT_RANDOM_PREFIX "%s}\"", entry->random);
    else if (with_placeholder)
        buffer_printf(text, ",\"placeholder\":\"${e2b.secrets.%s}\"", entry->name);
    buffer_append_byte(text, '}');
}

/* Takes NULL, for a call that has failed. */
static bool reply_with(struct request *request, int status, const struct vault_entry *entry,
                       bool with_placeholder)
{
    if (!entry)
        return false;
    struct buffer reply = {0};
    write_secret(&reply, entry, with_placeholder);
    return request_reply_json(request, status, &reply);
}

static yyjson_val *read_version(struct request *request, const char **value, yyjson_val **metadata)
{
    struct mayfly_error *error = &request->error;
    yyjson_val *body = request_json(request);
    bool is_read = body && field_required(body, "value", error) &&
                   field_string(body, "value", value, error) &&
                   field_string_map(body, "metadata", metadata, error);
    return is_read ? body : NULL;
}

bool e2b_create_secret(struct request *request)
{
    struct mayfly_error *error = &request->error;
    const char *name = "", *value = "";
    bool is_randomized = false;
    yyjson_val *metadata = NULL, *body = read_version(request, &value, &metadata);
    return body && field_string(body, "name", &name, error) &&
           field_bool(body, "randomizedPlaceholder", &is_randomized, error) &&
           reply_with(request, HTTP_CREATED,
                      vault_create(request->caller.owner, name, value, metadata, is_randomized, error), true);
}

bool e2b_update_secret(struct request *request)
{
    const char *value = "";
    yyjson_val *metadata = NULL;
    return read_version(request, &value, &metadata) &&
           reply_with(
               request, HTTP_OK,
               vault_update(request->caller.owner, request->parameter, value, metadata, &request->error),
               false);
}

bool e2b_secret_info(struct request *request)
{
    return reply_with(request, HTTP_OK,
                      vault_find(request->caller.owner, request->parameter, &request->error),
                      strcasecmp(request_query(request, "includePlaceholder") ?: "", "false") != 0);
}

bool e2b_delete_secret(struct request *request)
{
    return vault_delete(request->caller.owner, request->parameter, &request->error) &&
           request_reply_empty(request, HTTP_NOCONTENT);
}

/* The token for the next page is a time of creation, so it stays right when a secret is deleted. */
bool e2b_list_secrets(struct request *request)
{
    double limit = PAGE_MAX, from_s = 0;
    if (!e2b_read_query_number(request, "limit", 1, PAGE_MAX, &limit) ||
        !e2b_read_query_number(request, "nextToken", 0, UINT32_MAX, &from_s))
        return false;
    struct buffer reply = {0};
    buffer_append_byte(&reply, '[');
    unsigned count = 0;
    const struct vault_entry *entry;
    TAILQ_FOREACH (entry, &vault_entries, link) {
        if (entry->created_s < from_s || !owner_sees(request->caller.owner, entry->owner))
            continue;
        if (++count > limit) {
            char token[32];
            snprintf(token, sizeof token, "%.17g", entry->created_s);
            request_add_header(request, "X-Next-Token", token);
            break;
        }
        json_write_item(&reply);
        write_secret(&reply, entry, true);
    }
    buffer_append_byte(&reply, ']');
    return request_reply_json(request, HTTP_OK, &reply);
}
