/*
 * Sandboxes: VMs that keep their state between calls, and can be saved. This folder knows no client's
 * dialect.
 *
 * A snapshot is held in the same structure, as a sandbox that is always paused. Whoever keeps a pointer to a
 * sandbox across a sleep holds a reference to it; it may meanwhile become SANDBOX_GONE.
 */
#ifndef SERVICE_SANDBOXES_SANDBOX_H
#define SERVICE_SANDBOXES_SANDBOX_H

#include "service/accounting/audit.h"
#include "service/jobs/turns.h"
#include "service/runtime/fiber.h"
#include "service/runtime/token.h"

#define SANDBOX_HOME "/home/user"
#define DEFAULT_CONTEXT "default"
#define DEFAULT_LANGUAGE "python"

enum sandbox_state {
    SANDBOX_NEW,
    SANDBOX_RUNNING,
    SANDBOX_PAUSED,
    SANDBOX_GONE,
};

/* A sandbox that the server paused by its own choice wakes at its next call. */
enum pause_reason {
    PAUSE_ASKED,
    PAUSE_IDLE, /* its timeout goes on running */
    PAUSE_SHUTDOWN,
};

/* An interpreter that keeps its variables. */
struct context {
    char id[TOKEN_SIZE];
    char language[16];
    char *directory;
    bool as_root;
    uint32_t process; /* 0 while it has no runner */
    uint64_t cell_count;
    bool busy;              /* with a cell, whether or not anybody waits for it */
    bool needs_environment; /* the sandbox's variables go with its next cell */
    bool needs_seed;        /* it is a copy, and must not repeat its original's random numbers */
    TAILQ_ENTRY(context) link;
};

struct command {
    uint32_t process;
    int pid;           /* 0 until it has started */
    char *description; /* JSON, as its starter gave it */
    char *tag;         /* owned, or NULL; its description has it too */
    bool input_open, has_terminal;
    unsigned hold_count; /* of the watches that want its terminal's output to wait */
    double kill_at_s;    /* since the epoch; 0 is never */
    bool timed_out, output_exceeded;
    struct execution execution;
    TAILQ_ENTRY(command) link;
};

struct port_rules {
    bool is_private;       /* a request needs the traffic token */
    bool hides_loopback;   /* programs that listen only there cannot be reached */
    char masked_host[256]; /* the Host that programs see, in which ${PORT} is the port; or "" */
};

struct sandbox {
    /* What its record holds. The strings are owned and never NULL; times count from the epoch. */
    char id[TOKEN_SIZE], access_token[TOKEN_SIZE], traffic_token[TOKEN_SIZE];
    struct owner *owner;
    bool is_snapshot;
    char *name;      /* a snapshot's, or the key that makes a sandbox's creation repeatable; or "" */
    char *made_from; /* for a snapshot, its sandbox; for a sandbox, its template's id or the name asked for */
    char *image;
    char *directory;              /* where its commands start; "" is their user's home */
    uint64_t asked_cores;         /* though it has one; 0 if nobody asked */
    char *metadata, *environment; /* JSON objects */
    char *network;                /* JSON: {"allow": [...], "deny": [...], "allow_others": BOOL} */
    char *header_rules;           /* JSON, as header_rules.h describes it */
    struct port_rules ports;
    struct mayfly_limits limits;
    bool has_usual_time; /* neither the operator nor its creator chose the time that a cell may take */
    double created_s, end_s, saved_s;
    double timeout_s;   /* the last that was asked for */
    double retention_s; /* how long it is kept while paused; 0 is for ever */
    bool auto_pause, auto_resume;
    enum pause_reason pause_reason;
    char save_id[TOKEN_SIZE]; /* names the file of its last save; "" if it has none */
    char *processes;          /* JSON: its contexts, commands and authority at that save */

    enum sandbox_state state;
    char spare_access_token[TOKEN_SIZE], spare_traffic_token[TOKEN_SIZE];
    char *damage;     /* why its record cannot be read, or NULL */
    bool rolled_back; /* its VM was lost, and with it what happened after its last save */
    double lost_s;    /* when that was last noticed */
    bool temporary;   /* for one call: never listed or saved */
    unsigned references;
    bool locked;
    struct fiber_condition changed;
    struct event *timer;
    struct history *history; /* NULL until it has run */
    uint64_t saved_bytes;    /* that the quota counts for it */
    uint64_t refused_bytes;  /* the size of the last save, if the quota refused that */
    double retry_s;          /* no automatic pause is tried before then */
    TAILQ_ENTRY(sandbox) link;

    /* While it runs. */
    struct mayfly_vm *vm;
    char *home; /* of the image's user; owned */
    struct egress *egress;
    struct proxy *proxy; /* NULL unless it has had header rules */
    char *authority;     /* the PEM, key included, of the one that its guest trusts; or "". Owned */
    struct event *readable, *writable;
    double running_since_s, last_used_s;
    TAILQ_HEAD(, call) calls;
    TAILQ_HEAD(, context) contexts;
    TAILQ_HEAD(, command) commands;
    struct mayfly_usage usage;
    uint64_t usage_asked, usage_answered;
    struct turn turn; /* the governor's, with the next */
    unsigned busy_ticks;
    bool frozen; /* the VM is left to whoever holds the lock */
    bool lost;   /* it has stopped, and stays frozen */
    bool lent;   /* a thread is copying something large to or from the VM, and nothing else may use it */
    struct mayfly_event large_event; /* the one that is being copied */
};

/* ---- table.c ---- */

TAILQ_HEAD(sandbox_list, sandbox);
extern struct sandbox_list sandboxes; /* snapshots too; oldest first */

/* A blank one with fresh secrets, held by the caller and not yet listed. */
struct sandbox *sandbox_new(struct owner *owner);
void sandbox_list(struct sandbox *sandbox);
void sandbox_unlist(struct sandbox *sandbox);

struct sandbox *sandbox_hold(struct sandbox *sandbox);
void sandbox_drop(struct sandbox **sandbox); /* takes NULL */

/*
 * What these find must be dropped. A snapshot is found by its id, or as the newest of the caller's own that
 * has the name. A NULL caller is the server itself, which finds anybody's, but only by id.
 */
struct sandbox *sandbox_find(const struct owner *caller, const char *id);
struct sandbox *snapshot_find(const struct owner *caller, const char *id_or_name);

/*
 * What opens a sandbox now. While its owner has no key, the tokens that the owner was given open nothing, and
 * its ports are private. Stand-ins then let an admin in.
 */
static inline const char *sandbox_access_token(const struct sandbox *sandbox)
{
    return sandbox->owner->is_revoked ? sandbox->spare_access_token : sandbox->access_token;
}

static inline const char *sandbox_traffic_token(const struct sandbox *sandbox)
{
    return sandbox->owner->is_revoked ? sandbox->spare_traffic_token : sandbox->traffic_token;
}

/* Replaces one of the owned strings by a copy of `value`. */
void sandbox_set(char **field, const char *value);

struct context *context_add(struct sandbox *sandbox, const char *id, const char *directory);
struct context *context_find(struct sandbox *sandbox, const char *id);
void context_delete(struct sandbox *sandbox, struct context *context);

struct command *command_add(struct sandbox *sandbox, uint32_t process, const char *description);
struct command *command_find(struct sandbox *sandbox, uint32_t process);
/* The limit that the server killed it for, or else how it ended. `end` is EXITED, or a failed SPAWNED. */
enum mayfly_status command_status(const struct command *command, const struct mayfly_event *end);
void command_delete(struct sandbox *sandbox, struct command *command, int status);

/* ---- lifecycle.c: these may sleep, and each holds the sandbox's lock meanwhile ---- */

/* Lists a new sandbox and gives it a VM: a copy of `snapshot`, or a clean one if that is NULL. */
bool sandbox_start(struct sandbox *sandbox, struct sandbox *snapshot, struct mayfly_error *error);

/* Fails with SERVE_ERROR_CONFLICT if it is paused already. Calls that are open are cut. */
bool sandbox_pause(struct sandbox *sandbox, enum pause_reason reason, struct mayfly_error *error);

/* Resumes it if it is paused, and lets it live at least `timeout_s` more. */
bool sandbox_connect(struct sandbox *sandbox, double timeout_s, bool *resumed, struct mayfly_error *error);

bool sandbox_set_timeout(struct sandbox *sandbox, double timeout_s, struct mayfly_error *error);
bool sandbox_set_retention(struct sandbox *sandbox, double retention_s, struct mayfly_error *error);
bool sandbox_set_network(struct sandbox *sandbox, const char *network, const char *header_rules,
                         struct mayfly_error *error);

/* Ends a sandbox or deletes a snapshot, with its files. False if it was gone already. */
bool sandbox_kill(struct sandbox *sandbox);

/* How many have a VM, or are being given one. */
unsigned sandboxes_live(void);

/* For the other files of this folder. Those after sandbox_locked need the lock to be held. */
void sandbox_unlock(struct sandbox **sandbox);
struct sandbox *sandbox_locked(struct sandbox *sandbox); /* for SCOPED(sandbox_unlock) */
bool sandbox_check_usable(const struct sandbox *sandbox, struct mayfly_error *error);
bool sandbox_check_current(const struct sandbox *sandbox, struct mayfly_error *error); /* not rolled back */
bool sandbox_wake(struct sandbox *sandbox, struct mayfly_error *error);
bool sandbox_pause_locked(struct sandbox *sandbox, enum pause_reason reason, struct mayfly_error *error);
void sandbox_kill_locked(struct sandbox *sandbox);

/* ---- snapshot.c ---- */

/* A new snapshot, held by the caller. A temporary one has no record and is not listed; kill it after use. */
struct sandbox *snapshot_take(struct sandbox *source, const char *name, bool temporary,
                              struct mayfly_error *error);

/* Counts a new snapshot towards the quota of disk, if it fits, and writes its record. */
bool snapshot_keep(struct sandbox *snapshot, struct mayfly_error *error);

/* Whether it holds a template's start command. Such a snapshot is `made_from` that template's images. */
bool snapshot_is_of_a_template(const struct sandbox *snapshot);

/* A new sandbox, not yet started, with the settings of `model`. */
struct sandbox *sandbox_new_like(const struct sandbox *model);

/* ---- keeper.c ---- */

/* When a paused sandbox's retention ends, if it has one. */
double sandbox_expiry_s(const struct sandbox *sandbox);

/* Sets the timer for the next thing that is due: its timeout, an idle pause, a command's deadline. */
void sandbox_schedule(struct sandbox *sandbox);

/* Pauses all that run, or kills them if nothing is stored. False if one could not be saved. */
bool sandboxes_shut_down(void);

#endif
