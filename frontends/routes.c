/* The table of routes, with who may use each and how its errors are written. */
#include "frontends/routes.h"

#include "frontends/api/api.h"
#include "frontends/e2b/e2b.h"
#include "frontends/e2b/placing.h"
#include "frontends/e2b/ports.h"
#include "frontends/e2b/secrets.h"
#include "frontends/e2b/templates.h"
#include "frontends/fusion/fusion.h"
#include "frontends/http/access.h"
#include "frontends/judge0/judge0.h"
#include "frontends/mcp/mcp.h"
#include "frontends/nodes/pass.h"
#include "frontends/nodes/sharing.h"
#include "frontends/page/page.h"
#include "service/runtime/keys.h"

#include <string.h>

#define INPUT_STREAM_PATH "/process.Process/StreamInput" /* is handled while its body arrives */

enum guard {
    ANYONE,
    KEY,
    KEY_AND_ORIGIN,
    ANY_KEY, /* one whose role is metrics too */
    SANDBOX_TOKEN,
    UPLOAD_TOKEN,  /* the last segment of the path */
    TRAFFIC_TOKEN, /* unless the sandbox's ports are public */
    PEER,          /* another node. The request is handled while its body arrives */
};

/* Each path is a pattern for request_path_fits. The first row that fits is taken. */
static const struct route {
    const char *method; /* NULL is any */
    const char *path;
    enum guard guard;
    error_writer *write_error; /* NULL for Mayfly's own form */
    bool (*handle)(struct request *request);
} routes[] = {
    {NULL, "**", TRAFFIC_TOKEN, e2b_write_error, e2b_pass_to_port},

    {"POST", "/v1/run", KEY, NULL, api_run},
    {"POST", "/v1/exec", KEY, NULL, api_exec},
    {"POST", "/v1/grade", KEY, NULL, api_grade},
    {"POST", "/v1/check", KEY, NULL, api_check},
    {"GET", "/v1/images", KEY, NULL, api_images},
    {"POST", "/run_code", KEY, fusion_write_error, fusion_run},
    {"POST", "/run_jupyter", KEY, fusion_write_error, fusion_run_jupyter},
    {"GET", "/v1/ping", ANYONE, NULL, fusion_ping},
    {"POST", "/mcp", KEY_AND_ORIGIN, NULL, mcp_handle_request},
    {"GET", "/health", ANYONE, NULL, api_health},
    {"GET", "/metrics", ANY_KEY, NULL, api_metrics},
    {"GET", "/openapi.json", ANYONE, NULL, api_openapi},
    {"GET", "/", ANYONE, NULL, page_send},
    {"GET", "/page.js", ANYONE, NULL, page_send_script},
    {NULL, "/judge0/**", KEY, judge0_write_error, judge0_handle},

    {"GET", "/v1/nodes", KEY, NULL, nodes_list},
    {"DELETE", "/v1/nodes/*", KEY, NULL, nodes_retire},
    {"GET", "/peer/hello", ANYONE, NULL, nodes_hello},
    {"GET", "/peer/roster", PEER, NULL, nodes_send_roster},
    {"GET", "/peer/sandboxes/*", PEER, NULL, nodes_have_sandbox},
    {"GET", "/peer/signed/*", PEER, NULL, e2b_has_signer},
    {"GET", "/peer/repeated/*", PEER, NULL, e2b_has_earlier},
    {"POST", "/peer/changes", PEER, NULL, sharing_answer},
    {"GET", "/peer/images/*", PEER, NULL, sharing_send_image},
    {"GET", "/peer/layers/*", PEER, NULL, sharing_send_layer},

    {NULL, "/list_datasets", KEY, NULL, fusion_refuse_data_sets},
    {NULL, "/list_ids", KEY, NULL, fusion_refuse_data_sets},
    {NULL, "/get_prompt**", KEY, NULL, fusion_refuse_data_sets},
    {NULL, "/get_metrics**", KEY, NULL, fusion_refuse_data_sets},
    {NULL, "/submit", KEY, NULL, fusion_refuse_data_sets},

    {"POST", "/execute", SANDBOX_TOKEN, e2b_write_error, e2b_execute},
    {"POST", "/contexts", SANDBOX_TOKEN, e2b_write_error, e2b_create_context},
    {"GET", "/contexts", SANDBOX_TOKEN, e2b_write_error, e2b_list_contexts},
    {"POST", "/contexts/*/restart", SANDBOX_TOKEN, e2b_write_error, e2b_restart_context},
    {"DELETE", "/contexts/*", SANDBOX_TOKEN, e2b_write_error, e2b_remove_context},
    {"GET", "/files", SANDBOX_TOKEN, e2b_write_error, e2b_download},
    {"POST", "/files", SANDBOX_TOKEN, e2b_write_error, e2b_upload},

    {"POST", "/filesystem.Filesystem/Stat", SANDBOX_TOKEN, e2b_write_connect_error, e2b_stat},
    {"POST", "/filesystem.Filesystem/MakeDir", SANDBOX_TOKEN, e2b_write_connect_error, e2b_make_directory},
    {"POST", "/filesystem.Filesystem/ListDir", SANDBOX_TOKEN, e2b_write_connect_error, e2b_list_directory},
    {"POST", "/filesystem.Filesystem/Move", SANDBOX_TOKEN, e2b_write_connect_error, e2b_move},
    {"POST", "/filesystem.Filesystem/Remove", SANDBOX_TOKEN, e2b_write_connect_error, e2b_remove},
    {"POST", "/filesystem.Filesystem/WatchDir", SANDBOX_TOKEN, e2b_write_connect_error, e2b_watch_directory},
    {"POST", "/filesystem.Filesystem/CreateWatcher", SANDBOX_TOKEN, e2b_write_connect_error,
     e2b_create_watcher},
    {"POST", "/filesystem.Filesystem/GetWatcherEvents", SANDBOX_TOKEN, e2b_write_connect_error,
     e2b_get_watcher_events},
    {"POST", "/filesystem.Filesystem/RemoveWatcher", SANDBOX_TOKEN, e2b_write_connect_error,
     e2b_remove_watcher},
    {"POST", "/filesystem.Filesystem/*", SANDBOX_TOKEN, e2b_write_connect_error, e2b_unsupported},
    {"POST", "/process.Process/Start", SANDBOX_TOKEN, e2b_write_connect_error, e2b_start_process},
    {"POST", "/process.Process/Connect", SANDBOX_TOKEN, e2b_write_connect_error, e2b_connect_process},
    {"POST", "/process.Process/List", SANDBOX_TOKEN, e2b_write_connect_error, e2b_list_processes},
    {"POST", "/process.Process/Update", SANDBOX_TOKEN, e2b_write_connect_error, e2b_update_process},
    {"POST", "/process.Process/SendInput", SANDBOX_TOKEN, e2b_write_connect_error, e2b_send_input},
    {"POST", INPUT_STREAM_PATH, SANDBOX_TOKEN, e2b_write_connect_error, e2b_stream_input},
    {"POST", "/process.Process/CloseStdin", SANDBOX_TOKEN, e2b_write_connect_error, e2b_close_input},
    {"POST", "/process.Process/SendSignal", SANDBOX_TOKEN, e2b_write_connect_error, e2b_send_signal},
    {"POST", "/process.Process/*", SANDBOX_TOKEN, e2b_write_connect_error, e2b_unsupported},

    {"POST", "/sandboxes", KEY, e2b_write_error, e2b_create},
    {"POST", "/v2/sandboxes", KEY, e2b_write_error, e2b_create},
    {"GET", "/sandboxes", KEY, e2b_write_error, e2b_list},
    {"GET", "/v2/sandboxes", KEY, e2b_write_error, e2b_list},
    {"GET", "/sandboxes/*", KEY, e2b_write_error, e2b_info},
    {"DELETE", "/sandboxes/*", KEY, e2b_write_error, e2b_kill},
    {"POST", "/sandboxes/*/connect", KEY, e2b_write_error, e2b_connect},
    {"POST", "/v2/sandboxes/*/connect", KEY, e2b_write_error, e2b_connect},
    {"POST", "/sandboxes/*/resume", KEY, e2b_write_error, e2b_connect},
    {"POST", "/sandboxes/*/pause", KEY, e2b_write_error, e2b_pause},
    {"POST", "/sandboxes/*/timeout", KEY, e2b_write_error, e2b_set_timeout},
    {"PUT", "/sandboxes/*/paused-retention", KEY, e2b_write_error, e2b_set_retention},
    {"PUT", "/sandboxes/*/network", KEY, e2b_write_error, e2b_set_network},
    {"GET", "/sandboxes/*/metrics", KEY, e2b_write_error, e2b_usage},
    {"POST", "/sandboxes/*/fork", KEY, e2b_write_error, e2b_fork},
    {"POST", "/sandboxes/*/snapshots", KEY, e2b_write_error, e2b_snapshot},
    {"GET", "/snapshots", KEY, e2b_write_error, e2b_list_snapshots},

    {"POST", "/secrets", KEY, e2b_write_error, e2b_create_secret},
    {"GET", "/secrets", KEY, e2b_write_error, e2b_list_secrets},
    {"GET", "/secrets/*", KEY, e2b_write_error, e2b_secret_info},
    {"POST", "/secrets/*", KEY, e2b_write_error, e2b_update_secret},
    {"DELETE", "/secrets/*", KEY, e2b_write_error, e2b_delete_secret},

    {"POST", "/v3/templates", KEY, e2b_write_error, e2b_request_build},
    {"GET", "/templates/aliases/*", KEY, e2b_write_error, e2b_find_alias},
    {"GET", "/templates/*/files/*", KEY, e2b_write_error, e2b_offer_upload},
    {"PUT", "/uploads/*", UPLOAD_TOKEN, e2b_write_error, e2b_take_upload},
    {"POST", "/v2/templates/*/builds/*", KEY, e2b_write_error, e2b_start_build},
    {"GET", "/templates/*/builds/*/status", KEY, e2b_write_error, e2b_build_status},
    {"GET", "/templates/*/builds", KEY, e2b_write_error, e2b_list_builds},
    {"GET", "/templates/*/tags", KEY, e2b_write_error, e2b_list_tags},
    {"POST", "/templates/tags", KEY, e2b_write_error, e2b_assign_tags},
    {"DELETE", "/templates/tags", KEY, e2b_write_error, e2b_remove_tags},
    {"GET", "/templates", KEY, e2b_write_error, e2b_list_templates},
    {"GET", "/v2/templates", KEY, e2b_write_error, e2b_list_templates},
    {"GET", "/templates/*", KEY, e2b_write_error, e2b_template_info},
    {"GET", "/v2/templates/*", KEY, e2b_write_error, e2b_template_info},
    {"DELETE", "/templates/*", KEY, e2b_write_error, e2b_delete_template},

    {NULL, "/sandboxes/**", KEY, e2b_write_error, e2b_unsupported},
    {NULL, "/templates**", KEY, e2b_write_error, e2b_unsupported},
    {NULL, "/volumes**", KEY, e2b_write_error, e2b_unsupported},
    {NULL, "/v2/**", KEY, e2b_write_error, e2b_unsupported},
    {NULL, "/v3/**", KEY, e2b_write_error, e2b_unsupported},
};

/* With a sandbox's header, /health asks after that sandbox. */
static const struct route sandbox_health = {"GET", "/health", SANDBOX_TOKEN, e2b_write_error, e2b_health};

static bool is_port(enum e2b_place place)
{
    return place == E2B_PORT_HOST || place == E2B_PORT_HEADERS;
}

/* A sandbox's host names have none of the server's routes, and its ports have no route but their own. */
static bool is_at(const struct route *route, enum e2b_place place)
{
    return place == E2B_ROUTES_HOST ? route->guard == SANDBOX_TOKEN
                                    : (route->guard == TRAFFIC_TOKEN) == is_port(place);
}

static const struct route *find_route(struct request *request, const struct e2b_address *address)
{
    const char *method = request_method(request);
    if (address->id[0] && !is_port(address->place) && strcmp(request->path, sandbox_health.path) == 0)
        return &sandbox_health;
    const struct route *other_method = NULL;
    for (const struct route *route = routes; route < routes + sizeof routes / sizeof *routes; route++) {
        if (!is_at(route, address->place) || !request_path_fits(request, route->path, request->path))
            continue;
        if (route->method && strcmp(route->method, method) != 0) {
            other_method = route;
            continue;
        }
        return route;
    }
    if (!other_method) {
        mayfly_fail(&request->error, MAYFLY_ERROR_NOT_FOUND, "there is no route %.200s", request->path);
        return NULL;
    }
    request->write_error = other_method->write_error;
    request_add_header(request, "Allow", other_method->method);
    mayfly_fail(&request->error, SERVE_ERROR_METHOD, "%.200s does not take %.16s", request->path,
                request->incoming.method);
    return NULL;
}

static bool check_guard(struct request *request, enum guard guard)
{
    if (guard == SANDBOX_TOKEN)
        return e2b_check_access(request);
    if (guard == TRAFFIC_TOKEN)
        return e2b_check_port_access(request);
    if (guard == UPLOAD_TOKEN)
        return e2b_check_upload(request);
    if (guard == PEER)
        return peer_require(request);
    if (guard == ANYONE)
        return true;
    return access_check_key(request) &&
           (guard == ANY_KEY || request->caller.owner->grant.role != ROLE_METRICS ||
            mayfly_fail(&request->error, SERVE_ERROR_FORBIDDEN, "this key may only read /metrics"));
}

/* Whoever knows a sandbox's host name knows its id, and its program decides which origins it serves. */
static bool check_browser(struct request *request, const struct route *route, enum e2b_place place)
{
    if (keys_are_needed() || place == E2B_PORT_HOST)
        return route->guard != KEY_AND_ORIGIN || access_check_origin(request);
    return (place == E2B_ROUTES_HOST || access_check_host(request)) && access_check_origin(request);
}

static const struct route *located_route(struct request *request, const struct e2b_address *address)
{
    if (request->incoming.is_streamed && !is_port(address->place) && !request_read_url(request))
        return NULL;
    const struct route *route = find_route(request, address);
    if (!route)
        return NULL;
    request->write_error = route->write_error;
    request->caller.route = route->path;
    return check_browser(request, route, address->place) ? route : NULL;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Whether the request is opened by a token that perhaps only another node can check. */
static bool may_be_elsewhere(const struct request *request, const struct e2b_address *address)
{
    const char *target = buffer_data(&request->incoming.target);
    if (address->id[0])
        return nodes_may_have_sandbox(address->id);
    return node_name() && (starts_with(target, "/files?") || starts_with(target, "/uploads/"));
}

static bool is_streamed(const struct request *request)
{
    struct e2b_address address = e2b_read_address(&request->incoming);
    const char *target = buffer_data(&request->incoming.target);
    return is_port(address.place) || strcmp(target, INPUT_STREAM_PATH) == 0 ||
           starts_with(target, PEER_PATHS) || may_be_elsewhere(request, &address);
}

static bool admit(struct request *request, bool is_large)
{
    struct e2b_address address = e2b_read_address(&request->incoming);
    const struct route *route = located_route(request, &address);
    if (!route)
        return false;
    if (request->is_late && node_name())
        return nodes_fail_stopping(&request->error, false);
    bool is_admitted =
        route->guard == PEER || may_be_elsewhere(request, &address) || check_guard(request, route->guard);
    sandbox_drop(&request->sandbox);
    /* A stranger may not make the server hold a body. */
    if (route->guard == ANYONE && is_large)
        return mayfly_fail(&request->error, SERVE_ERROR_TOO_LARGE, "%s takes no body", route->path);
    return is_admitted;
}

/* A node that is shutting down hands clients' calls to another, but not those that ask about itself. */
static bool takes_late(const struct request *request)
{
    struct e2b_address address = e2b_read_address(&request->incoming);
    bool is_about_itself =
        !address.id[0] && (strcmp(request->path, "/health") == 0 || strcmp(request->path, "/metrics") == 0 ||
                           starts_with(buffer_data(&request->incoming.target), PEER_PATHS));
    return !is_about_itself && !request_header(request, PEER_HEADER) && nodes_any_up();
}

/* Passes on a request that is opened by a token, if what it names is on another node. */
static bool is_taken_over(struct request *request, enum guard guard, const struct e2b_address *address)
{
    if (guard == UPLOAD_TOKEN)
        return nodes_take_over(request, request->parameter, NULL);
    if (guard != SANDBOX_TOKEN && guard != TRAFFIC_TOKEN)
        return false;
    return address->id[0] ? nodes_take_over_sandbox(request, address->id) : e2b_take_over_signed(request);
}

static bool names_sandbox(const struct route *route)
{
    return route->handle != e2b_unsupported &&
           (starts_with(route->path, "/sandboxes/*") || starts_with(route->path, "/v2/sandboxes/*"));
}

static bool reads_own_body(const struct route *route)
{
    return route->guard == TRAFFIC_TOKEN || route->guard == PEER || route->guard == ANYONE ||
           route->handle == e2b_stream_input;
}

static bool is_opened_by_key(const struct route *route)
{
    return route->guard == KEY || route->guard == KEY_AND_ORIGIN;
}

static void answer(struct request *request, const struct route *route)
{
    if (request->sandbox)
        request->caller.owner = request->sandbox->owner;
    else if (is_opened_by_key(route) && !peer_agree_on_caller(request))
        return;
    if (!reads_own_body(route) && !request_gather_body(request))
        return;
    request->incoming.is_streamed &= reads_own_body(route);
    if (names_sandbox(route) && nodes_take_over_sandbox(request, request->parameter))
        return;
    if (e2b_place_request(request, route->handle))
        return;
    /* These replies hold what a guest wrote, which a browser must never run as a page of this server's. */
    if (route->guard == SANDBOX_TOKEN)
        request_add_header(request, "Content-Security-Policy", "sandbox");
    route->handle(request);
}

static void handle(struct request *request)
{
    struct e2b_address address = e2b_read_address(&request->incoming);
    const struct route *route = located_route(request, &address);
    if (!route || !peer_take_mark(request))
        return;
    if (request->is_late)
        nodes_hand_over(request);
    else if (!is_taken_over(request, route->guard, &address) && check_guard(request, route->guard))
        answer(request, route);
    sandbox_drop(&request->sandbox);
    /* The shutdown has cut the call, but its sandbox will be back. */
    if (node_name() && server_is_stopping() &&
        (request->error.kind == SERVE_ERROR_NOT_RUNNING || request->error.kind == SERVE_ERROR_CANCELLED))
        nodes_fail_stopping(&request->error, true);
}

const struct server_handlers routes_handlers = {is_streamed, admit, handle, takes_late};
