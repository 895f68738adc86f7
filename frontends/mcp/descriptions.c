/*
 * The list of tools. To the words of tools.json it adds what a model must know of this server: what its image
 * holds, its languages, its limits and its network.
 */
#include "common/embed.h"
#include "common/fields.h"
#include "frontends/mcp/tools.h"
#include "service/jobs/job.h"
#include "service/runtime/fiber.h"

#include <string.h>

EMBED_TEXT(mcp_tools_json, "frontends/mcp/tools.json");
EMBED_TEXT(mcp_survey_code, "frontends/mcp/survey.py");

enum {
    SURVEY_WAIT_S = 10,
    SURVEY_BYTES_MAX = 4096,
    DESTINATIONS_SHOWN_MAX = 20,
};

/* What survey.py printed in the default image: for some tools, the sentences to add. */
static yyjson_doc *survey;
static uint64_t surveyed_revision;

static bool update_survey(const struct caller *caller, struct mayfly_error *error)
{
    uint64_t revision = mayfly_image_revision(settings.defaults.pool.image);
    if (survey && revision == surveyed_revision)
        return true;
    struct job job = {
        .asked = {.image = settings.defaults.pool.image, .limits.max_output_bytes = SURVEY_BYTES_MAX},
        .code = bytes_of_string(mcp_survey_code),
        .spec.code = bytes_of_string(mcp_survey_code),
        .is_offline = true,
        .start_by_s = clock_now_s() + SURVEY_WAIT_S,
        .finish_by_s = FIBER_NEVER};
    if (!job_run(&job, caller, error))
        return false;
    yyjson_doc *found = job.result.status == MAYFLY_OK ? json_parse(job.result.output, error) : NULL;
    mayfly_result_free(&job.result);
    if (!found)
        return mayfly_fail(error, MAYFLY_ERROR_INTERNAL, "its Python could not list them");
    yyjson_doc_free(survey);
    survey = found;
    surveyed_revision = revision;
    return true;
}

static void describe_network(struct buffer *text)
{
    const struct string_list *allowed = &settings.defaults.allow;
    if (!allowed->count) {
        buffer_append_string(text,
                             " There is no network, so nothing can be downloaded or installed from one.");
        return;
    }
    for (size_t i = 0; i < allowed->count; i++) {
        if (strcmp(allowed->items[i], "*") == 0) {
            buffer_append_string(text, " The network reaches every public host, over TCP.");
            return;
        }
    }
    buffer_append_string(text, " The network reaches only these, over TCP:");
    for (size_t i = 0; i < allowed->count && i < DESTINATIONS_SHOWN_MAX; i++)
        buffer_printf(text, "%s %s", i ? "," : "", allowed->items[i]);
    if (allowed->count > DESTINATIONS_SHOWN_MAX)
        buffer_printf(text, " and %zu more", allowed->count - DESTINATIONS_SHOWN_MAX);
    buffer_append_byte(text, '.');
}

static void describe_limits(struct buffer *text, bool counts_cpu)
{
    struct mayfly_limits limits = settings.defaults.limits;
    settings_complete_limits(&limits);
    buffer_printf(text, " It has %u MiB of memory, and a call may take %g s", limits.memory_mib,
                  limits.wall_timeout_s);
    if (counts_cpu)
        buffer_printf(text, ", with %g s of CPU time", limits.timeout_s);
    buffer_append_byte(text, '.');
}

struct languages {
    struct buffer names;
    bool has_more; /* than run_python and run_command serve */
};

static void note_language(void *context, const struct language *language)
{
    struct languages *languages = context;
    buffer_printf(&languages->names, "%s%s", languages->names.size ? ", " : "", language->name);
    languages->has_more |= !language_is_python(language->name) && strcmp(language->name, "bash") != 0;
}

static void write_tool(struct buffer *reply, yyjson_val *tool, const struct buffer *description)
{
    json_write_item(reply);
    buffer_append_byte(reply, '{');
    size_t index, count;
    yyjson_val *key, *value;
    yyjson_obj_foreach (tool, index, count, key, value) {
        if (yyjson_equals_str(key, "description"))
            member_bytes(reply, "description", buffer_bytes(description));
        else
            member_value(reply, yyjson_get_str(key), value);
    }
    buffer_append_byte(reply, '}');
}

void mcp_write_tools(struct buffer *reply, const struct caller *caller)
{
    struct mayfly_error error;
    bool is_surveyed = update_survey(caller, &error);
    struct languages languages = {0};
    languages_visit(settings.defaults.pool.image, note_language, &languages);

    SCOPED(document_free) yyjson_doc *tools = value_revive(mcp_tools_json);
    yyjson_arr_iter items = yyjson_arr_iter_with(yyjson_doc_get_root(tools));
    buffer_append_byte(reply, '[');
    for (yyjson_val *tool; (tool = yyjson_arr_iter_next(&items));) {
        const char *name = json_get_c_string(json_get(tool, "name"));
        const char *found =
            is_surveyed ? json_get_c_string(json_get(yyjson_doc_get_root(survey), name)) : NULL;
        bool is_program = strcmp(name, "run_program") == 0;
        if (is_program && !languages.has_more)
            continue;
        SCOPED(buffer_free) struct buffer description = {0};
        buffer_append_string(&description, json_get_c_string(json_get(tool, "description")));
        if (found)
            buffer_printf(&description, " %s", found);
        if (!is_surveyed && strcmp(name, "run_python") == 0)
            buffer_printf(&description, " Its packages are not known: %s.", error.message);
        if (is_program)
            buffer_printf(&description, " The languages are %s.", languages.names.data);
        if (strncmp(name, "run_", strlen("run_")) == 0) {
            describe_limits(&description, strcmp(name, "run_command") != 0);
            describe_network(&description);
        }
        write_tool(reply, tool, &description);
    }
    buffer_append_byte(reply, ']');
    buffer_free(&languages.names);
}
