/* Checks header rules, finds the one for a destination, and puts secrets in place of its references. */
#include "service/secrets/header_rules.h"

#include "common/encoding.h"
#include "common/proxy_messages.h"
#include "common/report.h"
#include "service/secrets/vault.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>

#define REFERENCE "${e2b.secrets."
#define ANY_REFERENCE "${e2b."

enum {
    HEADER_NAME_MAX = 128,
    REFERENCES_MAX = 8,             /* in one value */
    RESOLVED_BYTES_MAX = 64 * 1024, /* of one domain's headers */
};

/* The allowlist knows what a name is, but would also take an address or `*`. */
static bool is_domain(const char *name)
{
    const char *rest = name + (strncmp(name, "*.", 2) == 0 ? 2 : 0);
    if (rest[strspn(rest, LETTERS_AND_DIGITS "-_.")] || inet_pton(AF_INET, name, &(struct in_addr){0}) == 1)
        return false;
    struct mayfly_network *network =
        mayfly_network_create((const char *[]){name, NULL}, NULL, &(struct mayfly_error){0});
    bool is_entry = network;
    mayfly_network_free(network);
    return is_entry && name[strlen(name) - 1] != '.';
}

bool header_rules_read_domain(struct buffer *domain, const char *text, struct mayfly_error *error)
{
    size_t length = strcspn(text, ":");
    const char *digits = text[length] ? text + length + 1 : NULL;
    unsigned long port = digits && !digits[strspn(digits, "0123456789")] ? strtoul(digits, NULL, 10) : 0;
    for (size_t i = 0; i < length && (i + 1 < length || text[i] != '.'); i++)
        buffer_append_byte(domain, (char)tolower((unsigned char)text[i]));
    if (!is_domain(buffer_data(domain)) || (digits && (!port || port > UINT16_MAX)))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "a header rule is for NAME or *.NAME, perhaps with :PORT, and not for '%.300s'",
                           text);
    if (port)
        buffer_printf(domain, ":%lu", port);
    return true;
}

/* Reads the reference that `text` starts with into `name`. Returns what follows it, or NULL if it is none. */
static const char *read_reference(const char *text, char name[VAULT_NAME_MAX + 1])
{
    if (strncmp(text, REFERENCE, strlen(REFERENCE)) != 0)
        return NULL;
    text += strlen(REFERENCE);
    size_t length = strncmp(text, VAULT_RANDOM_PREFIX, strlen(VAULT_RANDOM_PREFIX)) == 0
                        ? strlen(VAULT_RANDOM_PREFIX)
                        : 0;
    size_t rest = strspn(text + length, LETTERS_AND_DIGITS "-_");
    length += rest;
    if (!rest || length > VAULT_NAME_MAX || text[length] != '}')
        return NULL;
    memcpy(name, text, length);
    name[length] = '\0';
    return text + length + 1;
}

static bool check_name(const char *name, struct mayfly_error *error)
{
    static const char *const own[] = {PROXY_OWN_HEADERS, "expect"};
    size_t length = strspn(name, LETTERS_AND_DIGITS "!#$%&'*+-.^_`|~");
    if (!length || length > HEADER_NAME_MAX || name[length])
        return mayfly_fail(
            error, MAYFLY_ERROR_INVALID,
            "a header's name is 1 to %d letters, digits and marks such as -, with no space or colon",
            HEADER_NAME_MAX);
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        if (strcasecmp(name, own[i]) == 0)
            return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                               "a rule cannot set %s, which says where a request goes or how it is carried",
                               name);
    return true;
}

bool header_rules_check_header(const char *name, const char *value, struct mayfly_error *error)
{
    if (!check_name(name, error) || !vault_check_value(value, error))
        return false;
    if (strstr(value, HEADER_RULES_HIDDEN))
        return mayfly_fail(
            error, MAYFLY_ERROR_INVALID,
            "the value of %s is the mark that a sandbox's details show: give the real value again", name);
    char secret[VAULT_NAME_MAX + 1];
    for (int count = 1; (value = strstr(value, ANY_REFERENCE)); count++) {
        if (!(value = read_reference(value, secret)))
            return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                               "the value of %s has a placeholder that is not of the form " REFERENCE "NAME}",
                               name);
        if (count > REFERENCES_MAX)
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the value of %s has more than %d placeholders",
                               name, REFERENCES_MAX);
    }
    return true;
}

bool header_rules_name_a_secret(const char *header_rules)
{
    return strstr(header_rules, REFERENCE);
}

bool header_rules_is_conditional(const char *value)
{
    return strstr(value, REFERENCE VAULT_RANDOM_PREFIX);
}

/* 0 if it does not fit. An exact name is best, then the longest suffix; between equals, the one with a port.
 */
static size_t closeness(const char *domain, const char *name, uint16_t port)
{
    size_t length = strcspn(domain, ":"), name_length = strlen(name);
    bool has_port = domain[length], is_wildcard = domain[0] == '*';
    if (has_port && strtoul(domain + length + 1, NULL, 10) != port)
        return 0;
    size_t fixed = length - is_wildcard;
    if ((is_wildcard ? name_length <= fixed : name_length != fixed) ||
        memcmp(name + name_length - fixed, domain + is_wildcard, fixed) != 0)
        return 0;
    return 2 * fixed + has_port;
}

yyjson_val *header_rules_find(yyjson_val *rules, const char *name, uint16_t port)
{
    size_t index, count, best = 0;
    yyjson_val *domain, *headers, *found = NULL;
    yyjson_obj_foreach (rules, index, count, domain, headers) {
        size_t fit = closeness(yyjson_get_str(domain), name, port);
        if (fit > best) {
            best = fit;
            found = headers;
        }
    }
    return found;
}

/* A secret's own value is never searched for references. */
static bool resolve(struct buffer *text, const char *value, const struct owner *owner,
                    struct mayfly_error *error)
{
    char name[VAULT_NAME_MAX + 1];
    for (const char *reference; (reference = strstr(value, ANY_REFERENCE));) {
        buffer_append(text, value, reference - value);
        if (!(value = read_reference(reference, name)))
            return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "its rule is damaged");
        const char *secret = vault_resolve(owner, name, error);
        if (!secret)
            return false;
        buffer_append_string(text, secret);
    }
    buffer_append_string(text, value);
    return true;
}

static void add_part(struct buffer *answer, const char *part)
{
    buffer_append(answer, part, strlen(part) + 1);
}

static void add_header(struct buffer *answer, const char *name, const char *condition, const char *value,
                       const char *problem)
{
    add_part(answer, name);
    add_part(answer, condition);
    add_part(answer, problem ? "" : value);
    if (problem)
        buffer_printf(answer, "cannot set the header %s: ", name);
    add_part(answer, problem ?: "");
}

void header_rules_answer(struct buffer *answer, yyjson_val *headers, const struct owner *owner)
{
    size_t index, count;
    yyjson_val *name, *value;
    yyjson_obj_foreach (headers, index, count, name, value) {
        SCOPED(buffer_free) struct buffer resolved = {0};
        struct mayfly_error error;
        const char *text = yyjson_get_str(value) ?: "";
        bool is_resolved = resolve(&resolved, text, owner, &error);
        add_header(answer, yyjson_get_str(name), header_rules_is_conditional(text) ? text : "",
                   buffer_data(&resolved), is_resolved ? NULL : error.message);
        if (answer->size > RESOLVED_BYTES_MAX) {
            buffer_clear(answer);
            add_header(answer, yyjson_get_str(name), "", "", "a rule's headers may be at most 64 KiB in all");
            break;
        }
    }
    buffer_append_byte(answer, '\0');
}
