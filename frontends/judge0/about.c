/* The routes that describe the server. */
#include "frontends/judge0/handlers.h"
#include "frontends/judge0/store.h"
#include "service/runtime/work.h"

#include <stdlib.h>

/* This is the version of the API. Judge0's client looks up the numbers of its languages by it. */
static const char *version_of(const struct request *request)
{
    return judge0_is_extra(request) ? "1.13.1-extra" : "1.13.1";
}

struct listing {
    bool is_extra, tells_archived;
    struct buffer reply;
};

static void write_listing(void *argument)
{
    struct listing *listing = argument;
    catalog_write(&listing->reply, listing->is_extra, listing->tells_archived);
}

static bool list_languages(struct request *request, bool tells_archived)
{
    struct listing listing = {judge0_is_extra(request), tells_archived, {0}};
    work_run(write_listing, &listing); /* it reads every image's manifest */
    return request_reply_json(request, HTTP_OK, &listing.reply);
}

bool judge0_languages(struct request *request)
{
    return list_languages(request, false);
}

bool judge0_all_languages(struct request *request)
{
    return list_languages(request, true);
}

static void write_command(struct buffer *reply, const char *key, yyjson_val *command)
{
    SCOPED(buffer_free) struct buffer text = {0};
    yyjson_arr_iter words = yyjson_arr_iter_with(command);
    for (yyjson_val *word; (word = yyjson_arr_iter_next(&words));)
        buffer_printf(&text, "%s%s", text.size ? " " : "", yyjson_get_str(word) ?: "");
    member_string(reply, key, text.data);
}

bool judge0_language(struct request *request)
{
    struct offer offer;
    if (!catalog_find(&offer, strtod(request->parameter, NULL), &request->error)) {
        request->error.kind = MAYFLY_ERROR_NOT_FOUND;
        return false;
    }
    const struct language *language =
        offer.id == CATALOG_MULTI_FILE ? &(struct language){0} : &offer.language;
    struct buffer reply = {0};
    buffer_append_byte(&reply, '{');
    catalog_write_offer(&reply, &offer);
    member_bool(&reply, "is_archived", false);
    member_string(&reply, "source_file", offer.filename ?: yyjson_get_str(language_get(language, "file")));
    write_command(&reply, "compile_cmd", language_get(language, "compile"));
    write_command(&reply, "run_cmd", language_get(language, "run"));
    buffer_append_byte(&reply, '}');
    return request_reply_json(request, HTTP_OK, &reply);
}

bool judge0_statuses(struct request *request)
{
    struct buffer reply = {0};
    for (enum verdict verdict = VERDICT_QUEUED; verdict < VERDICTS_END; verdict++) {
        buffer_append_byte(&reply, reply.size ? ',' : '[');
        verdict_write(&reply, verdict);
    }
    buffer_append_byte(&reply, ']');
    return request_reply_json(request, HTTP_OK, &reply);
}

bool judge0_about(struct request *request)
{
    struct buffer reply = {0};
    buffer_append_byte(&reply, '{');
    member_string(&reply, "version", version_of(request));
    member_string(&reply, "homepage", "");
    member_string(&reply, "source_code", "");
    member_string(&reply, "maintainer", "Mayfly");
    member_string(&reply, "mayfly_version", mayfly_version());
    buffer_append_byte(&reply, '}');
    return request_reply_json(request, HTTP_OK, &reply);
}

bool judge0_version(struct request *request)
{
    return request_reply_string(request, HTTP_OK, "text/plain", version_of(request));
}

bool judge0_config(struct request *request)
{
    static const char *const on[] = {"enable_wait_result",
                                     "enable_compiler_options",
                                     "enable_command_line_arguments",
                                     "enable_submission_delete",
                                     "enable_additional_files",
                                     "enable_batched_submissions",
                                     "disable_implicit_base64_encoding"};
    static const char *const off[] = {"maintenance_mode",
                                      "enable_callbacks",
                                      "enable_network",
                                      "enable_per_process_and_thread_time_limit",
                                      "enable_per_process_and_thread_memory_limit",
                                      "allow_enable_per_process_and_thread_time_limit",
                                      "allow_enable_per_process_and_thread_memory_limit",
                                      "redirect_stderr_to_stdout",
                                      "use_docs_as_homepage"};
    struct buffer reply = {0};
    buffer_append_byte(&reply, '{');
    for (size_t i = 0; i < sizeof on / sizeof *on; i++)
        member_bool(&reply, on[i], true);
    for (size_t i = 0; i < sizeof off / sizeof *off; i++)
        member_bool(&reply, off[i], false);
    for (enum limit limit = 0; limit < LIMITS; limit++) {
        struct limit_rule rule = limit_rule(limit);
        SCOPED(buffer_free) struct buffer ceiling = {0};
        buffer_printf(&ceiling, "max_%s", rule.name);
        member_number(&reply, rule.name, rule.usual);
        member_number(&reply, ceiling.data, rule.maximum);
    }
    member_bool(&reply, "allow_enable_network", settings.defaults.limits.network);
    member_json(&reply, "allowed_languages_for_compile_options", "[]");
    member_number(&reply, "callbacks_max_tries", 0);
    member_number(&reply, "callbacks_timeout", 0);
    member_number(&reply, "submission_cache_duration", 0);
    member_number(&reply, "max_extract_size", UNPACKED_KIB_MAX);
    member_number(&reply, "max_queue_size", submissions_capacity());
    member_number(&reply, "max_submission_batch_size", BATCH_MAX);
    buffer_append_byte(&reply, '}');
    return request_reply_json(request, HTTP_OK, &reply);
}

bool judge0_workers(struct request *request)
{
    const struct owner *owner = request->caller.owner;
    double places = fmin(settings.max_running, owner->grant.max_calls), running = owner->uses[USE_CALLS];
    struct buffer reply = {0};
    buffer_append_string(&reply, "[{");
    member_string(&reply, "queue", version_of(request));
    member_number(&reply, "size", owner->uses[USE_QUEUE]);
    member_number(&reply, "available", places);
    member_number(&reply, "idle", fmax(0, places - running));
    member_number(&reply, "working", running);
    member_number(&reply, "paused", 0);
    buffer_append_string(&reply, "}]");
    return request_reply_json(request, HTTP_OK, &reply);
}

bool judge0_authenticate(struct request *request)
{
    return request_reply_empty(request, HTTP_OK); /* the key was checked on the way here */
}
