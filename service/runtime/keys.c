/* Reads the keys file, which is JSON Lines. A key is found by its hash, so a search's time tells nothing. */
#include "service/runtime/keys.h"

#include "common/fields.h"

#include <sodium/crypto_hash_sha256.h>
#include <stdlib.h>
#include <string.h>

#define QUOTA_MAX 1000000000000

struct key {
    unsigned char digest[crypto_hash_sha256_BYTES];
    char name[OWNER_NAME_MAX + 1];
    struct grant grant;
    unsigned line; /* 0 for a fixed key */
    struct owner *owner;
};

struct keys {
    struct key *items;
    size_t count;
};

static struct keys current; /* in the order of their digests */

static void hash(const char *text, struct key *key)
{
    crypto_hash_sha256(key->digest, (const unsigned char *)text, strlen(text));
}

static int compare_digests(const void *first, const void *second)
{
    return memcmp(((const struct key *)first)->digest, ((const struct key *)second)->digest,
                  crypto_hash_sha256_BYTES);
}

static void add(struct keys *keys, const struct key *key)
{
    keys->items = allocated(reallocarray(keys->items, keys->count + 1, sizeof *key));
    keys->items[keys->count++] = *key;
}

static void sort(struct keys *keys)
{
    if (keys->items)
        qsort(keys->items, keys->count, sizeof *keys->items, compare_digests);
}

void keys_add_fixed(const char *text)
{
    struct key key = {.grant = GRANT_USUAL, .owner = &owner_default};
    hash(text, &key);
    add(&current, &key);
    sort(&current);
}

/* A field's name is not repeated, since a key may have been written in its place. */
static bool check_fields(yyjson_val *object, struct mayfly_error *error)
{
    static const char *const known[] = {"name",          "key",       "role",
                                        "max_sandboxes", "max_calls", "max_paused_mib"};
    const size_t known_count = sizeof known / sizeof *known;
    unsigned seen = 0;
    size_t index, count;
    yyjson_val *name, *value;
    yyjson_obj_foreach (object, index, count, name, value) {
        size_t which = 0;
        while (which < known_count && !yyjson_equals_str(name, known[which]))
            which++;
        if (which == known_count)
            return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                               "field %zu is unknown; the fields are name, key, role, max_sandboxes, "
                               "max_calls and max_paused_mib",
                               index + 1);
        if (seen & 1U << which)
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"%s\" is given twice", known[which]);
        seen |= 1U << which;
    }
    return true;
}

static bool read_role(yyjson_val *value, enum role *role, struct mayfly_error *error)
{
    if (yyjson_equals_str(value, "admin"))
        *role = ROLE_ADMIN;
    else if (yyjson_equals_str(value, "metrics"))
        *role = ROLE_METRICS;
    else if (value)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "\"role\" must be \"admin\" or \"metrics\", or be left out");
    return true;
}

/* Anything else could not be sent in a header, or would not arrive as it was sent. */
static bool is_visible_ascii(const char *text)
{
    while (*text > ' ' && *text <= '~')
        text++;
    return !*text;
}

static bool read_key(struct mayfly_bytes line, struct key *key, struct mayfly_error *error)
{
    SCOPED(document_free) yyjson_doc *document = json_parse(line, error);
    yyjson_val *object = yyjson_doc_get_root(document);
    if (!yyjson_is_obj(object))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "it must be one JSON object, such as {\"name\": \"NAME\", \"key\": \"KEY\"}");
    const char *name = "", *text = "";
    struct grant *grant = &key->grant;
    if (!check_fields(object, error) || !field_required(object, "name", error) ||
        !field_required(object, "key", error) || !field_string(object, "name", &name, error) ||
        !field_string(object, "key", &text, error) ||
        !read_role(json_get(object, "role"), &grant->role, error) ||
        !field_count(object, "max_sandboxes", 0, QUOTA_MAX, &grant->max_sandboxes, error) ||
        !field_count(object, "max_calls", 0, QUOTA_MAX, &grant->max_calls, error) ||
        !field_count(object, "max_paused_mib", 0, QUOTA_MAX, &grant->max_paused_mib, error))
        return false;
    if (!owner_name_is_valid(name))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "\"name\" must be 1 to %d letters, digits and . _ @ -, and start with a letter "
                           "or a digit",
                           OWNER_NAME_MAX);
    if (!text[0])
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the key is empty");
    if (!is_visible_ascii(text))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"key\" must be visible ASCII, without spaces");
    memcpy(key->name, name, strlen(name));
    hash(text, key);
    return true;
}

static bool check_new(const struct keys *keys, const struct key *key, struct mayfly_error *error)
{
    for (const struct key *other = keys->items; other < keys->items + keys->count; other++) {
        bool is_same_key = compare_digests(key, other) == 0;
        if (is_same_key && !other->line)
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "it has the same key as --api-key");
        if (is_same_key || strcmp(key->name, other->name) == 0)
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "it has the same %s as line %u",
                               is_same_key ? "key" : "name", other->line);
    }
    return true;
}

static bool read_lines(struct mayfly_bytes text, struct keys *keys, struct mayfly_error *error)
{
    if (text.size >= 2 && (memcmp(text.data, "\xff\xfe", 2) == 0 || memcmp(text.data, "\xfe\xff", 2) == 0))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "it is in UTF-16: save it as UTF-8");
    SCOPED(buffer_free) struct buffer clean = {0};
    buffer_append(&clean, text.data, text.size);
    buffer_append_byte(&clean, '\n');
    size_t fixed_count = keys->count;
    unsigned number = 1;
    for (const char *at = clean.data, *end; (end = memchr(at, '\n', clean.data + clean.size - at));
         at = end + 1, number++) {
        /* Each of several files that were joined may have begun with a byte order mark. */
        at = text_without_bom((struct mayfly_bytes){at, end - at}).data;
        if (at + strspn(at, " \t\r") == end)
            continue;
        struct key key = {.grant = GRANT_USUAL, .line = number};
        struct mayfly_error cause;
        if (!read_key((struct mayfly_bytes){at, end - at}, &key, &cause) || !check_new(keys, &key, &cause))
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "line %u: %s", number, cause.message);
        add(keys, &key);
    }
    /* An editor empties a file before it writes it, and that must not lock everybody out. */
    return keys->count > fixed_count || mayfly_fail(error, MAYFLY_ERROR_INVALID, "it holds no key");
}

/* An owner that has lost its key keeps its quotas, for what it still has running, but not its role. */
static void grant_all(struct keys *keys)
{
    for (struct owner *owner = &owner_default; owner; owner = owner->next) {
        owner->has_key = false;
        owner->grant.role = ROLE_USER;
    }
    for (struct key *key = keys->items; key < keys->items + keys->count; key++) {
        key->owner = key->owner ?: owner_named(key->name);
        key->owner->has_key = true;
        key->owner->grant = key->grant;
    }
    unsigned sharing = 0;
    for (struct owner *owner = &owner_default; owner; owner = owner->next) {
        sharing += owner->has_key && owner->grant.role != ROLE_METRICS;
        owner->is_revoked = !owner->has_key;
    }
    owners_sharing = sharing;
}

bool keys_replace(struct mayfly_bytes text, struct mayfly_error *error)
{
    struct keys keys = {0};
    for (size_t i = 0; i < current.count; i++)
        if (!current.items[i].line)
            add(&keys, &current.items[i]);
    if (!read_lines(text, &keys, error)) {
        free(keys.items);
        return false;
    }
    grant_all(&keys);
    sort(&keys);
    free(current.items);
    current = keys;
    return true;
}

bool keys_are_needed(void)
{
    return current.count;
}

struct owner *keys_find(const char *given)
{
    if (!given || !current.count)
        return NULL;
    struct key wanted;
    hash(given, &wanted);
    const struct key *found = bsearch(&wanted, current.items, current.count, sizeof wanted, compare_digests);
    return found ? found->owner : NULL;
}
