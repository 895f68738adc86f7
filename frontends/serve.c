/* `mayfly serve`: reads the flags, starts the server, and shuts it down in order. */
#include "frontends/serve.h"

#include "common/files.h"
#include "common/job_limits.h"
#include "common/report.h"
#include "frontends/e2b/ports.h"
#include "frontends/http/certificates.h"
#include "frontends/http/connection.h"
#include "frontends/judge0/judge0.h"
#include "frontends/nodes/sharing.h"
#include "frontends/routes.h"
#include "frontends/team.h"
#include "grader/judges/plan_cache.h"
#include "service/accounting/heir.h"
#include "service/accounting/keys_file.h"
#include "service/jobs/pools.h"
#include "service/runtime/keys.h"
#include "service/runtime/settings.h"
#include "service/runtime/work.h"
#include "service/sandboxes/store.h"
#include "service/secrets/vault.h"
#include "service/templates/template.h"

#include <errno.h>
#include <event2/event.h>
#include <linux/landlock.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define POLL_S 0.01 /* while shutting down */
#define LATE_S 0.25 /* for a request to come on a connection that a load balancer has just made */
#define FLUSH_S 2   /* for the last replies to be written */

static const char *listen_address = "127.0.0.1:7410";
static const char *state_directory, *audit_path, *keys_path, *domain, *node;
static struct string_list api_keys, peers, founders;
static double drain_s = 20;
static bool no_state, exit_with_stdin;

static struct fiber *main_fiber;
static struct fiber *volatile stdin_fiber; /* may still be asleep at exit, which is no leak */
static unsigned stop_requests;
static int exit_status;

static const struct flag flags[] = {
    {"listen", 0, "HOST:PORT", "Where to listen (default: 127.0.0.1:7410); port 0 takes a free one",
     .string = &listen_address},
    {"api-key", 0, "KEY",
     "The key that clients must send (default: MAYFLY_API_KEY); may be repeated.\n"
     "Without one, or --keys, only loopback is served",
     .list = &api_keys},
    {"keys", 0, "FILE",
     "Named keys that each see only what they made, as JSON Lines;\nreloaded on SIGHUP and when it changes",
     .string = &keys_path, .is_single = true},
    {"tls-cert", 0, "FILE",
     "Speak HTTPS, with this certificate and then its chain, as PEM;\nreloaded on SIGHUP and when it changes",
     .string = &certificate_files.chain, .is_single = true},
    {"tls-key", 0, "FILE", "That certificate's private key, as PEM with no passphrase",
     .string = &certificate_files.key, .is_single = true},
    {"tls-ca", 0, "FILE",
     "Who vouches for the certificates of other nodes, as PEM\n(default: the system's authorities)",
     .string = &certificate_files.authorities, .is_single = true},
    {"domain", 0, "NAME[:PORT]",
     "Sandboxes' ports are reached at PORT-ID.NAME\n(default: localhost, with the port of --listen)",
     .string = &domain},
    {"node", 0, "NAME", "This server's name in a group of nodes, which its sandboxes' ids then carry",
     .string = &node},
    {"peers", 0, "NAME=URL...",
     "The group's nodes, perhaps with this one; may be repeated.\nOr [https://]NAME[:PORT], a DNS name whose "
     "addresses are the nodes",
     .list = &peers, .takes_many = true},
    {"founder", 0, "NAME", "A node without which new nodes do not start a group; may be repeated",
     .list = &founders},
    {"private-ports", 0, NULL, "A sandbox's ports need its traffic token, unless its client says otherwise",
     .on = &settings.private_ports},
    {"state", 0, "DIR", "Where paused sandboxes and templates are kept\n(default: server, under MAYFLY_HOME)",
     .string = &state_directory},
    {"no-state", 0, NULL, "Keep nothing: no pause, snapshot or fork; sandboxes end with the server",
     .on = &no_state},
    {"audit-log", 0, "FILE", "Append a JSON line for each execution; SIGHUP reopens it",
     .string = &audit_path},
    {"jobs", 'j', "N", "Most one-shot calls running at once (default: 256)", .count = &settings.max_running,
     .minimum = 1, .maximum = 4096},
    {"max-queue", 0, "N", "Most calls waiting to start (default: 4096)", .count = &settings.max_queue,
     .maximum = 16384},
    {"max-sandboxes", 0, "N", "Most sandboxes running at once (default: 1024)",
     .count = &settings.max_sandboxes, .maximum = 1000000},
    {"max-paused-mib", 0, "MIB", "Most disk that paused sandboxes and snapshots may take (default: no limit)",
     .count = &settings.max_paused_mib, .maximum = UINT32_MAX},
    {"max-memory", 0, "MIB", "Most memory that a request may ask for (default: 4096)",
     .count = &settings.max_memory_mib, .minimum = LIMIT_MEMORY_MIB_MIN, .maximum = MAYFLY_MEMORY_MIB_MAX},
    {"max-disk", 0, "MIB",
     "Most disk that a request may ask for (default: " OPTIONS_TEXT(MAYFLY_DISK_MIB_MAX) ")",
     .count = &settings.max_disk_mib, .maximum = MAYFLY_DISK_MIB_MAX},
    {"max-timeout", 0, "S", "Longest timeout that a request may ask for (default: 3600)",
     .seconds = &settings.max_timeout_s},
    {"max-life", 0, "S", "Longest that a sandbox runs without a pause (default: 86400)",
     .seconds = &settings.max_life_s},
    {"idle-pause", 0, "S", "Pause a sandbox after so long without a call; the next resumes it",
     .seconds = &settings.idle_pause_s},
    {"registry", 0, "HOST[:PORT]",
     "Let clients have a template's base pulled from there; may be repeated\n(default: local images only)",
     .list = &settings.registries},
    {"drain-timeout", 0, "S", "How long open calls have to finish at shutdown (default: 20)",
     .seconds = &drain_s},
    {"exit-with-stdin", 0, NULL, "Shut down, as on SIGTERM, when stdin closes", .on = &exit_with_stdin},
    {0},
};

static const struct command_line line = {
    .name = "serve",
    .description =
        "Serves the HTTP API: Mayfly's own routes, and those of E2B, Judge0, SandboxFusion and MCP.\n"
        "When it is ready it prints one line on stdout: {\"url\": ...}.",
    .epilogue =
        "The limits are the defaults of each call. Unless told otherwise, a sandbox of an image other than\n"
        "python and data has 10240 MiB of disk and 1024 processes. SIGTERM or SIGINT lets open calls\n"
        "finish and pauses the running sandboxes; a second signal does not wait for the calls.",
    .flags = flags,
    .limits = &settings.defaults,
};

static bool fits_a_header(const char *key)
{
    return !strpbrk(key, "\r\n") && !strchr(" \t", key[0]) && !strchr(" \t", key[strlen(key) - 1]);
}

/* Keeps the keys out of the process's command line and of what it starts. */
static void take_keys(void)
{
    /* Clients read the same variable, so beside a file it would keep open a key that the file has dropped. */
    const char *inherited = getenv("MAYFLY_API_KEY");
    if (inherited && !api_keys.count && !keys_path)
        string_list_add(&api_keys, inherited);
    for (size_t i = 0; i < api_keys.count; i++) {
        if (!api_keys.items[i][0])
            options_fail(
                &line,
                "the key is empty; to serve without one, unset MAYFLY_API_KEY and leave out --api-key");
        if (!fits_a_header(api_keys.items[i]))
            options_fail(&line, "the key has a line break, or a space at one end, which no header can carry");
        keys_add_fixed(api_keys.items[i]);
    }
    struct mayfly_error error;
    if (keys_path && !keys_file_open(keys_path, &error))
        options_fail(&line, "%s", error.message);
    if (inherited && keys_path && !keys_find(inherited))
        report("MAYFLY_API_KEY is not one of this server's keys: with --keys, it is not read");
    if (inherited)
        string_list_add(&api_keys, inherited);
    for (size_t i = 0; i < api_keys.count; i++)
        memset((char *)api_keys.items[i], '*', strlen(api_keys.items[i]));
    unsetenv("MAYFLY_API_KEY");
}

/*
 * Left to itself, malloc comes to keep blocks of up to 32 MiB in its heap, where one that grows is copied
 * while the event loop waits. A block that has a mapping of its own is moved without a copy.
 */
static void map_large_blocks(void)
{
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
}

/* The one wall of the jail that is left out, and not refused, where it cannot be had. A container can hide
 * it. */
static void warn_without_landlock(void)
{
    if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) < 1)
        report("the jail of each VM's process lacks Landlock here; `mayfly doctor` says how to get it");
}

static void on_signal(evutil_socket_t number, short what, void *unused)
{
    (void)what, (void)unused;
    struct mayfly_error error;
    if (number == SIGHUP &&
        (audit_path || keys_path || certificate_files.chain || certificate_files.authorities)) {
        if (audit_path && !audit_open(audit_path, &error))
            report("%s", error.message);
        if (keys_path)
            keys_file_reload();
        certificates_reload();
        return;
    }
    stop_requests++;
    fiber_wake(main_fiber);
}

static void read_stdin_to_end(void *unused)
{
    (void)unused;
    char discarded[256];
    for (ssize_t size;
         (size = read(STDIN_FILENO, discarded, sizeof discarded)) > 0 || (size < 0 && errno == EAGAIN);)
        poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1);
}

static void watch_stdin(void *unused)
{
    work_run(read_stdin_to_end, unused);
    stdin_fiber = NULL;
    if (!stop_requests)
        on_signal(SIGTERM, 0, NULL);
}

static void await_requests(double deadline_s, bool until_told_again)
{
    while (server_has_requests() && clock_now_s() < deadline_s && !(until_told_again && stop_requests > 1))
        fiber_sleep(clock_now_s() + POLL_S);
}

static void run_until_stopped(void *unused)
{
    (void)unused;
    while (!stop_requests)
        fiber_sleep(FIBER_NEVER);
    server_stop_accepting();
    for (double deadline_s = clock_now_s() + LATE_S; node && fiber_sleep(deadline_s);)
        continue;
    await_requests(clock_now_s() + drain_s, true);

    templates_shut_down();

    /* A call that is still open in a sandbox is cut by its pause, and its code is saved running. */
    bool all_saved = sandboxes_shut_down();
    server_cancel_requests();
    await_requests(FIBER_NEVER, false);
    judge0_shut_down();
    all_saved &= sandboxes_shut_down(); /* those that the last requests started */

    for (double deadline_s = clock_now_s() + FLUSH_S; connection_any_busy() && clock_now_s() < deadline_s;)
        fiber_sleep(clock_now_s() + POLL_S);
    sharing_shut_down();
    nodes_shut_down();
    pools_close();
    store_close();
    exit_status = all_saved ? 0 : EXIT_INTERNAL;
    event_base_loopbreak(fiber_loop());
}

static bool start(struct buffer *url, struct mayfly_error *error)
{
    if (!fiber_loop() || !(main_fiber = fiber_start(run_until_stopped, NULL)) ||
        (exit_with_stdin && !(stdin_fiber = fiber_start(watch_stdin, NULL))))
        return mayfly_fail(error, MAYFLY_ERROR_EXHAUSTED, "cannot start the event loop: %s", strerror(errno));
    SCOPED(buffer_free) struct buffer usual_state = {0};
    buffer_printf(&usual_state, "%s/server", mayfly_data_directory());
    const char *state = no_state ? NULL : state_directory ?: usual_state.data;
    if (!certificates_open(error) ||
        !server_listen(listen_address, !keys_are_needed(), &routes_handlers, url, error) ||
        !e2b_set_domain(domain, url->data, error) ||
        (state &&
         (!store_open(state, error) || !templates_open(state, error) || !vault_open(state, error))) ||
        !nodes_start(url->data, state, error) || !sharing_start(state, error) ||
        (audit_path && !audit_open(audit_path, error)))
        return false;
    if (keys_path && !team_start(state, error))
        return false;
    if (!keys_path && state && !heir_end(state, error))
        return false;
    pools_follow_images(plan_cache_clear);
    struct mayfly_pool *pool = pools_get(settings.defaults.pool.image, error);
    if (!pool || !mayfly_pool_warm(pool, 1, error))
        return false;

    static const int signals[] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        event_add(allocated(evsignal_new(fiber_loop(), signals[i], on_signal, NULL)), NULL);
    return true;
}

int serve_main(int argc, char **argv)
{
    struct mayfly_error error;
    options_parse(&line, argc, argv);
    if (!settings_settle(&error) || !nodes_read_flags(node, &founders, &peers, &error))
        options_fail(&line, "%s", error.message);
    if (no_state && (state_directory || settings.idle_pause_s))
        options_fail(&line, "--no-state cannot go with --state or --idle-pause");
    take_keys();
    files_raise_descriptor_limit();
    map_large_blocks();
    warn_without_landlock();

    SCOPED(buffer_free) struct buffer url = {0};
    if (!start(&url, &error))
        return report_error(&error);
    SCOPED(buffer_free) struct buffer ready = {0};
    buffer_append_byte(&ready, '{');
    member_string(&ready, "url", url.data);
    buffer_append_string(&ready, "}\n");
    if (!files_write_all(STDOUT_FILENO, buffer_bytes(&ready)))
        report("serving at %s, but cannot say so on stdout: %s", url.data, strerror(errno));
    event_base_loop(fiber_loop(), EVLOOP_NO_EXIT_ON_EMPTY);
    return exit_status;
}
