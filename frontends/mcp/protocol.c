/* Checks a message, picks its method, and wraps the answer. */
#include "frontends/mcp/protocol.h"

#include "common/fields.h"
#include "frontends/http/errors.h"
#include "frontends/mcp/resources.h"
#include "frontends/mcp/tools.h"

#include <string.h>

#define META "io.modelcontextprotocol/"
#define STATELESS_VERSION "2026-07-28"
#define FIRST_VERSION_WITH_LINKS "2025-06-18"
#define CAPABILITIES "{\"tools\":{},\"resources\":{}}"

static const char *const handshake_versions[] = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};

/* What the handshake agreed on. Over HTTP, each request has it in a header. */
static const char *stdio_version;

enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    METHOD_NOT_FOUND = -32601,
    INVALID_PARAMS = -32602,
    INTERNAL_ERROR = -32603,
    RESOURCE_NOT_FOUND = -32002, /* only before the stateless revision */
    HEADER_MISMATCH = -32020,
    UNSUPPORTED_VERSION = -32022,
};

struct call {
    struct mcp_exchange *exchange;
    yyjson_val *id, *params;
    const char *method;
    bool stateless;
};

static struct buffer *open_reply(const struct call *call, const char *key)
{
    struct buffer *reply = &call->exchange->reply;
    buffer_truncate(reply, 0);
    buffer_append_string(reply, "{\"jsonrpc\":\"2.0\"");
    if (call->id) { /* MCP has no null id: one that could not be read is left out */
        json_write_key(reply, "id");
        json_write_value(reply, call->id, JSON_ASCII);
    }
    member_json(reply, key, "{");
    return reply;
}

/* `data` is JSON, or NULL. Returns false. */
static bool refuse(const struct call *call, int code, const char *message, const char *data)
{
    struct buffer *reply = open_reply(call, "error");
    member_number(reply, "code", code);
    member_string(reply, "message", message);
    if (data)
        member_json(reply, "data", data);
    buffer_append_string(reply, "}}");
    /* Before the stateless revision, a well-formed request got a 200 whatever its answer. */
    bool is_well_formed = code == METHOD_NOT_FOUND || code == INVALID_PARAMS || code == RESOURCE_NOT_FOUND;
    if (code != INTERNAL_ERROR && (call->stateless || !is_well_formed))
        call->exchange->http_status = code == METHOD_NOT_FOUND ? 404 : 400;
    return false;
}

static const char *find_handshake_version(const char *asked)
{
    for (size_t i = 0; asked && i < sizeof handshake_versions / sizeof *handshake_versions; i++)
        if (strcmp(asked, handshake_versions[i]) == 0)
            return handshake_versions[i];
    return NULL;
}

static bool refuse_version(const struct call *call, const char *asked)
{
    SCOPED(buffer_free) struct buffer data = {0};
    buffer_append_string(&data, "{\"supported\":[\"" STATELESS_VERSION "\"]");
    member_string(&data, "requested", asked);
    buffer_append_byte(&data, '}');
    return refuse(call, UNSUPPORTED_VERSION, "Unsupported protocol version", data.data);
}

static bool agree(const char *header, const char *in_body)
{
    return header && in_body && strcmp(header, in_body) == 0;
}

/* A name may be sent in base64, and must be if a header cannot hold it or it looks encoded already. */
static bool names_agree(const char *header, struct mayfly_bytes name)
{
    static const char prefix[] = "=?base64?", suffix[] = "?=";
    size_t size = header ? strlen(header) : 0;
    if (size >= strlen(prefix) + strlen(suffix) && strncmp(header, prefix, strlen(prefix)) == 0 &&
        strcmp(header + size - strlen(suffix), suffix) == 0) {
        if (name.size > size)
            return false;
        SCOPED(buffer_free) struct buffer encoded = {0};
        buffer_append_string(&encoded, prefix);
        base64_encode(&encoded, name);
        buffer_append_string(&encoded, suffix);
        return agree(header, encoded.data);
    }
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)header[i] > '~')
            return false;
    return header && size == name.size && memcmp(header, name.data, size) == 0;
}

static bool check_headers(const struct call *call, const char *version)
{
    const struct mcp_exchange *exchange = call->exchange;
    yyjson_val *name = strcmp(call->method, "tools/call") == 0       ? json_get(call->params, "name")
                       : strcmp(call->method, "resources/read") == 0 ? json_get(call->params, "uri")
                                                                     : NULL;
    const char *problem =
        !agree(exchange->version_header, version)       ? "MCP-Protocol-Version must give the body's version"
        : !agree(exchange->method_header, call->method) ? "Mcp-Method must give the body's method"
        : yyjson_is_str(name) && !names_agree(exchange->name_header, json_get_bytes(name))
            ? "Mcp-Name must give the body's tool or resource"
            : NULL;
    return !problem || refuse(call, HEADER_MISMATCH, problem, NULL);
}

static bool check_version(struct call *call)
{
    const char *header = call->exchange->version_header;
    yyjson_val *meta = json_get(call->params, "_meta"), *version = json_get(meta, META "protocolVersion"),
               *capabilities = json_get(meta, META "clientCapabilities");
    call->stateless = version || capabilities || agree(header, STATELESS_VERSION) ||
                      strcmp(call->method, "server/discover") == 0;
    if (!call->stateless)
        return !header || find_handshake_version(header) || refuse_version(call, header);

    const char *asked = json_get_c_string(version);
    if (!asked)
        return refuse(call, INVALID_PARAMS, "_meta must have the string " META "protocolVersion", NULL);
    if (!yyjson_is_obj(capabilities))
        return refuse(call, INVALID_PARAMS, "_meta must have the object " META "clientCapabilities", NULL);
    return (!call->exchange->over_http || check_headers(call, asked)) &&
           (agree(asked, STATELESS_VERSION) || refuse_version(call, asked));
}

static void write_server_info(struct buffer *reply, const char *key)
{
    member_json(reply, key, "{");
    member_string(reply, "name", "mayfly");
    member_string(reply, "version", mayfly_version());
    buffer_append_byte(reply, '}');
}

static void write_cache_hints(const struct call *call, struct buffer *reply)
{
    if (call->stateless)
        buffer_append_string(reply, ",\"ttlMs\":3600000,\"cacheScope\":\"private\"");
}

static bool initialize(const struct call *call, struct buffer *reply)
{
    const char *version =
        find_handshake_version(json_get_c_string(json_get(call->params, "protocolVersion")));
    version = version ?: handshake_versions[0];
    if (!call->exchange->over_http)
        stdio_version = version;
    member_string(reply, "protocolVersion", version);
    member_json(reply, "capabilities", CAPABILITIES);
    write_server_info(reply, "serverInfo");
    return true;
}

static bool discover(const struct call *call, struct buffer *reply)
{
    member_json(reply, "supportedVersions", "[\"" STATELESS_VERSION "\"]");
    member_json(reply, "capabilities", CAPABILITIES);
    write_cache_hints(call, reply);
    return true;
}

static bool ping(const struct call *call, struct buffer *reply)
{
    (void)call, (void)reply;
    return true;
}

static bool list_tools(const struct call *call, struct buffer *reply)
{
    json_write_key(reply, "tools");
    mcp_write_tools(reply, &call->exchange->caller);
    write_cache_hints(call, reply);
    return true;
}

/* A sandbox's id opens it, so no file is listed: a client learns of one from read_file. */
static bool list_resources(const struct call *call, struct buffer *reply)
{
    member_json(reply, "resources", "[]");
    write_cache_hints(call, reply);
    return true;
}

static bool list_resource_templates(const struct call *call, struct buffer *reply)
{
    member_json(reply, "resourceTemplates", RESOURCE_TEMPLATES);
    write_cache_hints(call, reply);
    return true;
}

static bool read_resource(const struct call *call, struct buffer *reply)
{
    struct mayfly_error error;
    const char *uri = NULL;
    if (!field_required(call->params, "uri", &error) || !field_string(call->params, "uri", &uri, &error))
        return refuse(call, INVALID_PARAMS, error.message, NULL);
    if (resource_read(&call->exchange->caller, uri, reply, &error)) {
        if (call->stateless)
            buffer_append_string(reply, ",\"ttlMs\":0,\"cacheScope\":\"private\"");
        return true;
    }
    bool has_own_code = error.kind == MAYFLY_ERROR_NOT_FOUND && !call->stateless;
    int code = error_names_of(error.kind)->status >= 500 ? INTERNAL_ERROR : INVALID_PARAMS;
    return refuse(call, has_own_code ? RESOURCE_NOT_FOUND : code, error.message, NULL);
}

static bool takes_links(const struct call *call)
{
    const char *version = call->exchange->over_http ? call->exchange->version_header : stdio_version;
    return call->stateless || (version && strcmp(version, FIRST_VERSION_WITH_LINKS) >= 0);
}

static bool call_tool(const struct call *call, struct buffer *reply)
{
    struct caller *caller = &call->exchange->caller;
    yyjson_val *meta = json_get(call->params, "_meta"), *arguments = NULL;
    const char *traceparent = json_get_c_string(json_get(meta, "traceparent"));
    if (traceparent)
        caller_identify(caller, traceparent, NULL);
    struct mayfly_error error;
    if (!field_metadata(meta, "mayfly/metadata", &caller->metadata, &error) ||
        !field_object(call->params, "arguments", &arguments, &error))
        return refuse(call, INVALID_PARAMS, error.message, NULL);
    return mcp_call_tool(json_get_c_string(json_get(call->params, "name")), arguments, caller,
                         takes_links(call), reply) ||
           refuse(call, INVALID_PARAMS, "Unknown tool", NULL);
}

static const struct method {
    const char *name;
    bool (*write_result)(const struct call *call, struct buffer *reply); /* false once it has refused */
    bool only_with_handshake;
} methods[] = {
    {"initialize", initialize, true},
    {"server/discover", discover, false},
    {"ping", ping, true},
    {"tools/list", list_tools, false},
    {"tools/call", call_tool, false},
    {"resources/list", list_resources, false},
    {"resources/templates/list", list_resource_templates, false},
    {"resources/read", read_resource, false},
};

static void answer_request(struct call *call)
{
    if (!check_version(call))
        return;
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
        if (strcmp(call->method, methods[i].name) != 0 || (call->stateless && methods[i].only_with_handshake))
            continue;
        struct buffer *reply = open_reply(call, "result");
        if (call->stateless) {
            member_string(reply, "resultType", "complete");
            member_json(reply, "_meta", "{");
            write_server_info(reply, META "serverInfo");
            buffer_append_byte(reply, '}');
        }
        if (methods[i].write_result(call, reply))
            buffer_append_string(reply, "}}");
        return;
    }
    refuse(call, METHOD_NOT_FOUND, "Method not found", NULL);
}

void mcp_answer(struct mcp_exchange *exchange, yyjson_val *message, const struct mayfly_error *parse_error)
{
    yyjson_val *id = yyjson_obj_get(message, "id"); /* a null one is not absent, but wrong */
    struct call call = {.exchange = exchange,
                        .id = yyjson_is_str(id) || (yyjson_is_raw(id) && json_is_finite(id)) ? id : NULL,
                        .params = json_get(message, "params"),
                        .method = json_get_c_string(json_get(message, "method"))};
    bool is_response = !call.method && (json_get(message, "result") || json_get(message, "error"));
    exchange->http_status = 200;
    if (!message)
        refuse(&call, PARSE_ERROR, parse_error->message, NULL);
    else if (!yyjson_equals_str(json_get(message, "jsonrpc"), "2.0") || (!call.method && !is_response))
        refuse(&call, INVALID_REQUEST, "Not a single JSON-RPC 2.0 message", NULL);
    else if (call.method && id != call.id)
        refuse(&call, INVALID_REQUEST, "A request's id must be a string or a number", NULL);
    else if (is_response || !id)
        exchange->http_status = 202;
    else if (exchange->failure)
        refuse(&call, INTERNAL_ERROR, exchange->failure->message, NULL);
    else
        answer_request(&call);
}
