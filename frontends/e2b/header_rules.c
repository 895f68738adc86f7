/* E2B's `network.rules`, {DOMAIN: [{"transform": {"headers": {HEADER: VALUE}}}]}, to and from the service's.
 */
#include "frontends/e2b/secrets.h"

#include "common/fields.h"
#include "service/secrets/header_rules.h"

struct header {
    const char *name;
    struct buffer value;
};

struct headers {
    struct header items[HEADER_RULES_HEADERS_MAX];
    size_t count;
};

static void headers_free(struct headers *headers)
{
    while (headers->count)
        buffer_free(&headers->items[--headers->count].value);
}

/* The last of a name wins. */
static bool add_header(struct headers *headers, const char *name, const char *value,
                       struct mayfly_error *error)
{
    if (!name || !value)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "a header's name and value must be strings without NUL");
    if (!header_rules_check_header(name, value, error))
        return false;
    struct header *header = headers->items;
    while (header < headers->items + headers->count && strcasecmp(header->name, name) != 0)
        header++;
    if (header == headers->items + HEADER_RULES_HEADERS_MAX)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a domain's rules may set at most %d headers",
                           HEADER_RULES_HEADERS_MAX);
    if (header == headers->items + headers->count)
        headers->count++;
    else if (header_rules_is_conditional(value) || header_rules_is_conditional(buffer_data(&header->value)))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "%s has a randomized placeholder, so a domain's rules may set it only once", name);
    value += strspn(value, " \t");
    size_t length = strlen(value);
    while (length && strchr(" \t", value[length - 1]))
        length--;
    header->name = name;
    buffer_clear(&header->value);
    buffer_append(&header->value, value, length);
    return true;
}

/* A misspelt member would otherwise leave a rule that silently does nothing. */
static bool read_only_member(yyjson_val *object, const char *key, yyjson_val **member,
                             struct mayfly_error *error)
{
    if (object &&
        (!yyjson_is_obj(object) || yyjson_obj_size(object) != (yyjson_obj_get(object, key) != NULL)))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                           "a rule has the form {\"transform\": {\"headers\": {NAME: VALUE}}}");
    return field_object(object, key, member, error);
}

static bool write_domain(struct buffer *text, const char *domain, yyjson_val *list,
                         struct mayfly_error *error)
{
    if (!yyjson_is_arr(list))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "the rules of %s must be a list", domain);
    SCOPED(headers_free) struct headers headers = {0};
    size_t index, count, inner_index, inner_count;
    yyjson_val *rule, *name, *value;
    yyjson_arr_foreach (list, index, count, rule) {
        yyjson_val *transform = NULL, *given = NULL;
        if (!read_only_member(rule, "transform", &transform, error) ||
            !read_only_member(transform, "headers", &given, error))
            return false;
        yyjson_obj_foreach (given, inner_index, inner_count, name, value)
            if (!add_header(&headers, json_get_c_string(name), json_get_c_string(value), error))
                return false;
    }
    member_json(text, domain, "{");
    for (size_t i = 0; i < headers.count; i++)
        member_string(text, headers.items[i].name, buffer_data(&headers.items[i].value));
    buffer_append_byte(text, '}');
    return true;
}

bool e2b_read_header_rules(yyjson_val *network, struct buffer *text, struct mayfly_error *error)
{
    yyjson_val *rules = NULL, *key, *list;
    if (!field_object(network, "rules", &rules, error))
        return false;
    if (yyjson_obj_size(rules) > HEADER_RULES_DOMAINS_MAX)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "a sandbox may have rules for at most %d domains",
                           HEADER_RULES_DOMAINS_MAX);
    SCOPED(string_list_free_all) struct string_list seen = {0};
    size_t index, count;
    buffer_append_byte(text, '{');
    yyjson_obj_foreach (rules, index, count, key, list) {
        SCOPED(buffer_free) struct buffer domain = {0};
        if (!header_rules_read_domain(&domain, json_get_c_string(key) ?: "", error))
            return false;
        if (string_list_has(&seen, domain.data))
            return mayfly_fail(error, MAYFLY_ERROR_INVALID, "\"rules\" has %s twice", domain.data);
        string_list_add(&seen, allocated(strdup(domain.data)));
        if (!write_domain(text, domain.data, list, error))
            return false;
    }
    buffer_append_byte(text, '}');
    return true;
}

/* As in E2B, a header with a randomized placeholder is left out. */
void e2b_write_header_rules(struct buffer *text, const char *header_rules)
{
    if (strcmp(header_rules, HEADER_RULES_NONE) == 0)
        return;
    SCOPED(document_free) yyjson_doc *document = value_revive(header_rules);
    yyjson_val *rules = yyjson_doc_get_root(document), *domain, *headers, *name, *value;
    size_t index, count, inner_index, inner_count;
    member_json(text, "rules", "{");
    yyjson_obj_foreach (rules, index, count, domain, headers) {
        member_json(text, yyjson_get_str(domain), "[{\"transform\":{\"headers\":{");
        yyjson_obj_foreach (headers, inner_index, inner_count, name, value)
            if (!header_rules_is_conditional(yyjson_get_str(value) ?: ""))
                member_string(text, yyjson_get_str(name), HEADER_RULES_HIDDEN);
        buffer_append_string(text, "}}}]");
    }
    buffer_append_byte(text, '}');
}
