/* Writes and reads records. The member "origin" holds `made_from`, and "checkpoint" holds `processes`. */
#include "service/sandboxes/record.h"

#include "common/fields.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "mayfly-sandbox "
#define SECONDS_MAX 1e12

static const char *const reason_names[] = {
    [PAUSE_ASKED] = "asked", [PAUSE_IDLE] = "idle", [PAUSE_SHUTDOWN] = "shutdown"};

static void write_limits(struct buffer *text, const struct mayfly_limits *limits)
{
    member_number(text, "timeout", limits->timeout_s);
    member_number(text, "wall_timeout", limits->wall_timeout_s);
    member_number(text, "memory_mib", limits->memory_mib);
    member_number(text, "disk_mib", limits->disk_mib);
    member_number(text, "max_processes", limits->max_processes);
    member_number(text, "max_output", limits->max_output_bytes);
    if (limits->seeded)
        buffer_printf(text, ",\"seed\":%" PRIu64, limits->seed);
}

void record_write(struct buffer *text, const struct sandbox *sandbox)
{
    SCOPED(buffer_free) struct buffer body = {0};
    buffer_append_byte(&body, '{');
    member_string(&body, "id", sandbox->id);
    member_string(&body, "owner", sandbox->owner->name);
    member_bool(&body, "is_snapshot", sandbox->is_snapshot);
    member_string(&body, "save_id", sandbox->save_id);
    member_string(&body, "access_token", sandbox->access_token);
    member_string(&body, "traffic_token", sandbox->traffic_token);
    member_string(&body, "name", sandbox->name);
    member_string(&body, "origin", sandbox->made_from);
    member_string(&body, "image", sandbox->image);
    member_string(&body, "directory", sandbox->directory);
    member_number(&body, "asked_cores", sandbox->asked_cores);
    member_json(&body, "metadata", sandbox->metadata);
    member_json(&body, "environment", sandbox->environment);
    member_json(&body, "network", sandbox->network);
    member_json(&body, "header_rules", sandbox->header_rules);
    member_bool(&body, "private_ports", sandbox->ports.is_private);
    member_bool(&body, "hides_loopback", sandbox->ports.hides_loopback);
    member_string(&body, "masked_host", sandbox->ports.masked_host);
    write_limits(&body, &sandbox->limits);
    member_number(&body, "created", sandbox->created_s);
    member_number(&body, "saved", sandbox->saved_s);
    member_number(&body, "end", sandbox->end_s);
    member_number(&body, "life", sandbox->timeout_s);
    member_number(&body, "retention", sandbox->retention_s);
    member_bool(&body, "has_usual_time", sandbox->has_usual_time);
    member_bool(&body, "auto_pause", sandbox->auto_pause);
    member_bool(&body, "auto_resume", sandbox->auto_resume);
    member_string(&body, "pause_reason", reason_names[sandbox->pause_reason]);
    member_json(&body, "checkpoint", sandbox->processes);
    buffer_append_string(&body, "}\n");

    char hash[SHA256_HEX_SIZE];
    sha256_hex(buffer_bytes(&body), hash);
    buffer_printf(text, MAGIC "%d %s\n%s", RECORD_VERSION, hash, body.data);
}

static bool read_token(yyjson_val *root, const char *key, char token[TOKEN_SIZE], struct mayfly_error *error)
{
    const char *value = json_get_c_string(json_get(root, key));
    if (!token_is_well_formed(value))
        return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "its \"%s\" is malformed", key);
    memcpy(token, value, TOKEN_SIZE);
    return true;
}

static bool read_string(yyjson_val *root, const char *key, char **field, struct mayfly_error *error)
{
    const char *value = *field;
    if (!field_string(root, key, &value, error))
        return false;
    sandbox_set(field, value);
    return true;
}

static bool read_object(yyjson_val *root, const char *key, char **field, struct mayfly_error *error)
{
    yyjson_val *value = NULL;
    if (!field_required(root, key, error) || !field_object(root, key, &value, error))
        return false;
    free(*field);
    *field = value_keep(value, "{}");
    return true;
}

static bool read_limits(yyjson_val *root, struct mayfly_limits *limits, struct mayfly_error *error)
{
    uint64_t memory_mib = 0, disk_mib = 0, max_processes = 0;
    bool read = field_number(root, "timeout", 0, SECONDS_MAX, &limits->timeout_s, error) &&
                field_number(root, "wall_timeout", 0, SECONDS_MAX, &limits->wall_timeout_s, error) &&
                field_count(root, "memory_mib", 0, UINT32_MAX, &memory_mib, error) &&
                field_count(root, "disk_mib", 0, MAYFLY_DISK_MIB_MAX, &disk_mib, error) &&
                field_count(root, "max_processes", 0, MAYFLY_PROCESSES_MAX, &max_processes, error) &&
                field_count(root, "max_output", 0, UINT64_MAX, &limits->max_output_bytes, error) &&
                field_count(root, "seed", 0, UINT64_MAX, &limits->seed, error);
    limits->memory_mib = memory_mib;
    limits->disk_mib = disk_mib;
    limits->max_processes = max_processes;
    limits->seeded = json_get(root, "seed");
    return read;
}

static bool read_ports(yyjson_val *root, struct port_rules *ports, struct mayfly_error *error)
{
    const char *host = "";
    bool read = field_bool(root, "private_ports", &ports->is_private, error) &&
                field_bool(root, "hides_loopback", &ports->hides_loopback, error) &&
                field_string(root, "masked_host", &host, error);
    snprintf(ports->masked_host, sizeof ports->masked_host, "%s", host);
    return read;
}

static bool read_members(struct sandbox *sandbox, yyjson_val *root, struct mayfly_error *error)
{
    if (!yyjson_equals_str(json_get(root, "id"), sandbox->id))
        return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "it is another sandbox's");
    for (size_t i = 0; i < sizeof reason_names / sizeof *reason_names; i++)
        if (yyjson_equals_str(json_get(root, "pause_reason"), reason_names[i]))
            sandbox->pause_reason = i;
    yyjson_val *environment;
    return field_owner(root, &sandbox->owner, error) &&
           field_bool(root, "is_snapshot", &sandbox->is_snapshot, error) &&
           read_token(root, "save_id", sandbox->save_id, error) &&
           read_token(root, "access_token", sandbox->access_token, error) &&
           read_token(root, "traffic_token", sandbox->traffic_token, error) &&
           read_string(root, "name", &sandbox->name, error) &&
           read_string(root, "origin", &sandbox->made_from, error) &&
           read_string(root, "image", &sandbox->image, error) &&
           read_string(root, "directory", &sandbox->directory, error) &&
           field_count(root, "asked_cores", 0, UINT32_MAX, &sandbox->asked_cores, error) &&
           read_object(root, "metadata", &sandbox->metadata, error) &&
           field_string_map(root, "environment", &environment, error) &&
           read_object(root, "environment", &sandbox->environment, error) &&
           read_object(root, "network", &sandbox->network, error) &&
           (!json_get(root, "header_rules") ||
            read_object(root, "header_rules", &sandbox->header_rules, error)) &&
           read_object(root, "checkpoint", &sandbox->processes, error) &&
           read_limits(root, &sandbox->limits, error) && read_ports(root, &sandbox->ports, error) &&
           field_number(root, "created", 0, SECONDS_MAX, &sandbox->created_s, error) &&
           field_number(root, "saved", 0, SECONDS_MAX, &sandbox->saved_s, error) &&
           field_number(root, "end", 0, SECONDS_MAX, &sandbox->end_s, error) &&
           field_number(root, "life", 0, SECONDS_MAX, &sandbox->timeout_s, error) &&
           field_number(root, "retention", 0, SECONDS_MAX, &sandbox->retention_s, error) &&
           field_bool(root, "has_usual_time", &sandbox->has_usual_time, error) &&
           field_bool(root, "auto_pause", &sandbox->auto_pause, error) &&
           field_bool(root, "auto_resume", &sandbox->auto_resume, error);
}

/* A record that is damaged further on is still shown to its owner, and to nobody else. */
static void guess_owner(struct sandbox *sandbox, struct mayfly_bytes body)
{
    char start[256] = "", name[OWNER_NAME_MAX + 1];
    snprintf(start, sizeof start, "%.*s", (int)fmin(body.size, sizeof start), (const char *)body.data);
    if (sscanf(start, "{\"id\":\"%*[^\"]\",\"owner\":\"%63[^\"]", name) == 1)
        sandbox->owner = owner_named(name) ?: sandbox->owner;
}

bool record_read(struct sandbox *sandbox, struct mayfly_bytes record, struct mayfly_error *error)
{
    char line[128] = "", version[16], expected[SHA256_HEX_SIZE] = "", actual[SHA256_HEX_SIZE];
    const char *line_end = record.size ? memchr(record.data, '\n', record.size) : NULL;
    size_t line_size = line_end ? (size_t)(line_end - (const char *)record.data) : sizeof line;
    if (line_size < sizeof line)
        memcpy(line, record.data, line_size);
    if (sscanf(line, MAGIC "%9[0-9] %64s", version, expected) < 1)
        return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "it does not start as a record does");
    struct mayfly_bytes body = {line_end + 1, record.size - line_size - 1};
    guess_owner(sandbox, body);
    long number = strtol(version, NULL, 10);
    if (number < 1 || number > RECORD_VERSION)
        return mayfly_fail(error, MAYFLY_ERROR_DAMAGED,
                           "it is of version %s, and this Mayfly reads up to version %d: use a newer release",
                           version, RECORD_VERSION);

    sha256_hex(body, actual);
    if (strcmp(actual, expected) != 0)
        return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "it is damaged: its checksum is wrong");
    SCOPED(document_free) yyjson_doc *document = json_parse(body, error);
    return document && read_members(sandbox, yyjson_doc_get_root(document), error);
}

char *record_list_processes(const struct sandbox *sandbox)
{
    struct buffer text = {0};
    buffer_append_string(&text, "{\"contexts\":[");
    const struct context *context;
    TAILQ_FOREACH (context, &sandbox->contexts, link) {
        json_write_item(&text);
        buffer_append_byte(&text, '{');
        member_string(&text, "id", context->id);
        member_string(&text, "directory", context->directory);
        member_string(&text, "language", context->language);
        member_bool(&text, "as_root", context->as_root);
        member_number(&text, "process", context->process);
        member_number(&text, "cell_count", context->cell_count);
        member_bool(&text, "busy", context->busy);
        member_bool(&text, "needs_environment", context->needs_environment);
        member_bool(&text, "needs_seed", context->needs_seed);
        buffer_append_byte(&text, '}');
    }
    buffer_append_string(&text, "],\"commands\":[");
    const struct command *command;
    TAILQ_FOREACH (command, &sandbox->commands, link) {
        json_write_item(&text);
        buffer_append_byte(&text, '{');
        member_number(&text, "process", command->process);
        member_number(&text, "pid", command->pid);
        member_json(&text, "description", command->description);
        member_bool(&text, "input_open", command->input_open);
        member_bool(&text, "has_terminal", command->has_terminal);
        member_number(&text, "kill_at", command->kill_at_s);
        buffer_append_byte(&text, '}');
    }
    buffer_append_byte(&text, ']');
    if (sandbox->authority[0])
        member_string(&text, "authority", sandbox->authority);
    buffer_append_byte(&text, '}');
    return text.data;
}

static double number_of(yyjson_val *object, const char *key)
{
    double number = 0;
    return json_get_double(json_get(object, key), &number) ? number : 0;
}

void record_restore_processes(struct sandbox *sandbox, const struct sandbox *saved)
{
    SCOPED(document_free) yyjson_doc *document = value_revive(saved->processes);
    yyjson_val *contexts = json_get(yyjson_doc_get_root(document), "contexts");
    yyjson_val *commands = json_get(yyjson_doc_get_root(document), "commands"), *item;
    sandbox_set(&sandbox->authority, json_get_text(yyjson_doc_get_root(document), "authority"));
    size_t index, count;
    yyjson_arr_foreach (contexts, index, count, item) {
        struct context *context =
            context_add(sandbox, json_get_text(item, "id"), json_get_text(item, "directory"));
        snprintf(context->language, sizeof context->language, "%s",
                 yyjson_get_str(json_get(item, "language")) ?: DEFAULT_LANGUAGE);
        context->as_root = yyjson_get_bool(json_get(item, "as_root"));
        context->process = number_of(item, "process");
        context->cell_count = number_of(item, "cell_count");
        context->busy = yyjson_get_bool(json_get(item, "busy"));
        context->needs_environment = yyjson_get_bool(json_get(item, "needs_environment")) ||
                                     strcmp(sandbox->environment, saved->environment) != 0;
        context->needs_seed = yyjson_get_bool(json_get(item, "needs_seed")) || sandbox != saved;
    }
    yyjson_arr_foreach (commands, index, count, item) {
        char *description = value_keep(json_get(item, "description"), "{}");
        struct command *command = command_add(sandbox, number_of(item, "process"), description);
        free(description);
        command->pid = number_of(item, "pid");
        command->input_open = yyjson_get_bool(json_get(item, "input_open"));
        command->has_terminal = yyjson_get_bool(json_get(item, "has_terminal"));
        const char *tag = json_get_c_string(json_get(json_get(item, "description"), "tag"));
        command->tag = tag ? allocated(strdup(tag)) : NULL;
        /* The time that it spent saved does not count against it. */
        if (number_of(item, "kill_at"))
            command->kill_at_s = number_of(item, "kill_at") + clock_epoch_s() - saved->saved_s;
    }
}
