/*
 * Each sandbox with header rules gets a certificate authority of its own. The guest is given the certificate,
 * and the key stays on the host. It is noted with the VM's processes, so a saved VM and its authority never
 * part.
 */
#include "service/sandboxes/proxying.h"

#include "common/embed.h"
#include "common/fields.h"
#include "service/accounting/egress.h"
#include "service/sandboxes/call.h"
#include "service/secrets/header_rules.h"
#include "service/secrets/proxy.h"

#include <signal.h>

#define USUAL_LIST "/etc/ssl/certs/ca-certificates.crt"
#define CERTIFICATE_END "-----END CERTIFICATE-----\n"
#define FAILURE "header rules need a certificate in the sandbox, which could not be added: "
#define SCRIPT_S 30
#define PRINTED_BYTES_MAX 512

EMBED_TEXT(authority_script, "service/sandboxes/add_authority.sh");

struct script {
    struct call call; /* first, so that its handler finds the rest */
    uint32_t process;
    struct buffer output, complaint;
    bool has_ended, has_failed;
};

bool proxying_divert(struct sandbox *sandbox, struct egress *egress, const char *header_rules,
                     struct mayfly_error *error)
{
    if (!egress_network(egress) || strcmp(header_rules, HEADER_RULES_NONE) == 0)
        return true;
    if (!sandbox->proxy) {
        if (!(sandbox->proxy = proxy_open(sandbox->owner, error)))
            return false;
        proxy_set_rules(sandbox->proxy, sandbox->header_rules);
    }
    egress_divert(egress, proxy_diverter(sandbox->proxy));
    return true;
}

static void on_event(struct call *call, const struct mayfly_event *event)
{
    struct script *script = (struct script *)call;
    if (event->process != script->process || script->has_ended)
        return;
    struct buffer *text = event->stream == MAYFLY_STDOUT ? &script->output : &script->complaint;
    if (event->type == MAYFLY_EVENT_OUTPUT && text->size + event->bytes.size <= PRINTED_BYTES_MAX)
        buffer_append(text, event->bytes.data, event->bytes.size);
    if (event->type == MAYFLY_EVENT_SPAWNED && event->error_number)
        buffer_printf(&script->complaint, "/bin/sh: %s", strerror(event->error_number));
    else if (event->type != MAYFLY_EVENT_EXITED)
        return;
    script->has_ended = true;
    script->has_failed = event->type == MAYFLY_EVENT_SPAWNED || event->exit_code || event->signal;
    fiber_wake(call->fiber);
}

static void script_end(struct script *script)
{
    call_end(&script->call);
    buffer_free(&script->output);
    buffer_free(&script->complaint);
}

/* It is seen through even if the client leaves, since the sandbox stays. */
static bool run_script(struct script *script, const char *certificate, struct mayfly_error *error)
{
    struct mayfly_vm *vm = call_vm(&script->call, error);
    SCOPED(document_free) yyjson_doc *variables = value_revive(script->call.sandbox->environment);
    SCOPED(string_list_free_all) struct string_list environment = {0};
    environment_add(&environment, yyjson_doc_get_root(variables));
    const char *arguments[] = {"/bin/sh", "-c", authority_script, "sh", certificate, NULL};
    struct mayfly_command command = {
        .arguments = arguments, .environment = environment.items, .directory = "/", .as_root = true};
    script->has_ended = false;
    if (!vm || !(script->process = mayfly_vm_spawn(vm, &command, error)))
        return false;
    mayfly_vm_close_input(vm, script->process);
    for (double deadline_s = clock_now_s() + SCRIPT_S;
         !script->has_ended && !script->call.cut && fiber_sleep(deadline_s);)
        continue;
    if (!(vm = call_vm(&script->call, error)))
        return false;
    if (!script->has_ended) {
        mayfly_vm_signal(vm, script->process, SIGKILL, true);
        return mayfly_fail(error, SERVE_ERROR_CONFLICT, FAILURE "its shell took more than %d s", SCRIPT_S);
    }
    return !script->has_failed || mayfly_fail(error, SERVE_ERROR_CONFLICT, FAILURE "%s",
                                              script->complaint.data ?: "its shell failed");
}

/* The variables will hide the lists that packages bring, so an image without one of its own gets the host's.
 */
static bool give_usual_list(struct call *call, struct mayfly_error *error)
{
    SCOPED(buffer_free) struct buffer list = {0};
    struct mayfly_vm *vm = proxy_print(&list, "trusted", error) ? call_vm(call, error) : NULL;
    if (!vm)
        return false;
    buffer_append_byte(&list, '\n');
    mayfly_vm_file(vm,
                   &(struct mayfly_file_request){.operation = MAYFLY_FILE_WRITE,
                                                 .file = {.path = USUAL_LIST, .content = buffer_bytes(&list)},
                                                 .as_root = true});
    return true;
}

/* `lines` is what the script has printed. */
static void set_variables(struct sandbox *sandbox, char *lines)
{
    static const char *const names[] = {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"};
    const char *list = strsep(&lines, "\n");
    SCOPED(buffer_free) struct buffer environment = {0};
    buffer_append(&environment, sandbox->environment, strlen(sandbox->environment) - strlen("}"));
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (lines && strstr(lines, names[i]))
            member_string(&environment, names[i], list);
    buffer_append_byte(&environment, '}');
    sandbox_set(&sandbox->environment, environment.data);
    struct context *context;
    TAILQ_FOREACH (context, &sandbox->contexts, link)
        context->needs_environment = true;
}

static bool install(struct sandbox *sandbox, const char *authority, struct mayfly_error *error)
{
    const char *end = strstr(authority, CERTIFICATE_END);
    if (!end)
        return mayfly_fail(error, MAYFLY_ERROR_INTERNAL, FAILURE "the proxy made none");
    SCOPED(buffer_free) struct buffer certificate = {0};
    buffer_append(&certificate, authority, end - authority + strlen(CERTIFICATE_END));

    SCOPED(script_end) struct script script = {.call.on_event = on_event, .has_ended = true};
    if (!call_begin_locked(&script.call, sandbox, error) || !run_script(&script, certificate.data, error))
        return false;
    if (!script.output.size &&
        !(give_usual_list(&script.call, error) && run_script(&script, certificate.data, error)))
        return false;
    if (!script.output.size)
        return mayfly_fail(error, SERVE_ERROR_CONFLICT, FAILURE USUAL_LIST " cannot be written");
    set_variables(sandbox, script.output.data);
    return true;
}

bool proxying_establish(struct sandbox *sandbox, struct mayfly_error *error)
{
    if (!sandbox->proxy)
        return true;
    if (!sandbox->authority[0]) {
        SCOPED(buffer_free) struct buffer authority = {0};
        if (!proxy_print(&authority, "authority", error) || !install(sandbox, buffer_data(&authority), error))
            return false;
        sandbox_set(&sandbox->authority, authority.data);
    }
    proxy_set_authority(sandbox->proxy, sandbox->authority);
    return true;
}
