/*
 * Templates, as E2B's clients mean the word: named series of builds, from which sandboxes start. A build that
 * is ready is an image. If it has a start command, it is also a snapshot in which that command is running.
 *
 * Whoever changes a template holds the one lock of all templates. A pointer to a template or a build lasts
 * until its holder next sleeps, unless that holds the lock or is the build's own fiber.
 */
#ifndef SERVICE_TEMPLATES_TEMPLATE_H
#define SERVICE_TEMPLATES_TEMPLATE_H

#include "common/template_images.h"
#include "service/runtime/node.h"
#include "service/sandboxes/sandbox.h"
#include "service/shared/shared.h"

#define DEFAULT_TAG "default"
#define TEMPLATE_NAME_SIZE 129                 /* or a tag's, with the NUL */
#define BUILD_WAIT_S 3600                      /* for its client to upload its files and start it */
#define BUILD_ROUTE "/v2/templates/*/builds/*" /* for the audit log */
#define BUILD_INTERRUPTED "the server stopped before the build had finished: build it again"

enum build_state {
    BUILD_WAITING,
    BUILD_BUILDING,
    BUILD_READY,
    BUILD_FAILED,
};

struct build {
    /* What its template's record holds. The strings are owned and never NULL; times count from the epoch. */
    char id[UUID_SIZE];
    uint64_t asked_cores, memory_mib, disk_mib;
    double created_s, finished_s;
    char *reason, *step;          /* why it failed, or ""; and how far it has got */
    char *outcome;                /* JSON: the result of `mayfly image template build` */
    char snapshot_id[TOKEN_SIZE]; /* "" if it has no start command, or that has yet to run on this node */
    char node[NODE_NAME_SIZE];    /* that runs it and has its log; "" on a lone server */

    enum build_state state;
    struct template *template;
    TAILQ_ENTRY(build) link;

    struct mayfly_error *failure; /* of the last try to make it usable on this node; owned, or NULL */

    /* While it is building. It also has a fiber while it is being made usable on this node. */
    struct fiber *fiber;
    struct buffer order;     /* for the image tool */
    struct buffer unwritten; /* of its log */
    size_t log_bytes;
};

struct tag {
    char name[TEMPLATE_NAME_SIZE];
    struct build *build;
    double assigned_s;
};

struct spawns {
    char node[NODE_NAME_SIZE];
    uint64_t count;
};

struct template
{
    char id[TOKEN_SIZE], name[TEMPLATE_NAME_SIZE];
    struct owner *owner;
    double created_s, updated_s, spawned_s;
    uint64_t build_count;
    struct spawns *spawns; /* how many sandboxes each node has made of it */
    size_t spawn_node_count;
    uint64_t spawn_count;       /* of those made here since its record was written, which `spawns` lacks */
    TAILQ_HEAD(, build) builds; /* newest first */
    struct tag *tags;           /* newest first; a tag stands for the first of its builds that is ready */
    size_t tag_count;
    bool is_deleted;

    /* For other nodes. */
    char *record;    /* as it was last written; NULL on a lone server */
    uint64_t change; /* the number of that */
    bool is_unwritten;

    TAILQ_ENTRY(template) link;
};

/* ---- table.c ---- */

TAILQ_HEAD(template_list, template);
extern struct template_list templates; /* newest first */

extern struct fiber_lock templates_lock;

struct template *template_new(struct owner *owner); /* not yet listed */
void template_list(struct template *template);
void template_free(struct template *template);
struct build *build_new(struct template *template); /* not yet listed */
void build_free(struct build *build);
bool build_is_own(const struct build *build); /* of this node */

/* The count of one node's sandboxes, which is added if it is new; and the count of all. */
uint64_t *template_spawns_on(struct template *template, const char *node);
uint64_t template_spawn_count(const struct template *template);

/* Checks a template's name, or else a tag, and copies it in lower case. */
bool template_clean_name(char clean[TEMPLATE_NAME_SIZE], struct mayfly_bytes name, bool is_tag,
                         struct mayfly_error *error);

/*
 * By its id, or by the name of one of the caller's own. What follows a colon is not looked at. A NULL caller
 * is the server itself, which finds anybody's, but only by id.
 */
struct template *template_find(const struct owner *caller, const char *reference, struct mayfly_error *error);
struct build *build_find(const struct template *template, const char *id);
struct build *build_look_up(const struct owner *caller, const char *template, const char *id,
                            struct mayfly_error *error);

/* The build that is ready and that NAME, NAME:TAG or NAME:BUILD stands for. */
struct build *build_resolve(const struct owner *caller, const char *reference, struct mayfly_error *error);

/* The build that a tag stands for, or NULL; and its latest assignment to a build that has been started. */
struct build *tag_target(const struct template *template, const char *tag);
const struct tag *tag_latest(const struct template *template, const char *tag);

/* ---- starter.c ---- */

/* What a new sandbox, or a new template, starts from. */
struct starter {
    char *image;                   /* owned */
    struct sandbox *snapshot;      /* held; or NULL */
    struct build *build;           /* or NULL */
    bool lacks_image, lacks_start; /* the build has yet to be copied to this node, or started here */
};

/* The name is that of a template, a snapshot or an image, or else one of the two that E2B's clients assume.
 */
bool starter_look_up(struct starter *starter, const struct owner *caller, const char *name,
                     struct mayfly_error *error);
/* The same, but they sleep until this node lacks nothing that a sandbox, or else a build, needs (copies.c).
 */
bool starter_find(struct starter *starter, const struct owner *caller, const char *name,
                  struct mayfly_error *error);
bool starter_fetch(struct starter *starter, const struct owner *caller, const char *name, bool is_for_sandbox,
                   struct mayfly_error *error);

/* The other node that has the snapshot which a name stands for, or NULL. It lasts until the next sleep. */
const char *starter_node(const struct owner *caller, const char *name);

/* Whether the name is an image's, or an assumed one, and no template or snapshot is known by it. */
bool starter_is_plain_image(const struct owner *caller, const char *name);

void starter_free(struct starter *starter);

/* Gives a new sandbox what its build says: its size, its folder, and the id of its template. */
void build_equip(const struct build *build, struct sandbox *sandbox);

/* ---- changes.c: these take the lock, and may sleep ---- */

struct build_request {
    struct owner *owner;
    char name[TEMPLATE_NAME_SIZE];
    struct string_list tags; /* clean */
    uint64_t cores, memory_mib, disk_mib;
};

/* Adds a build that waits for its steps, and its template if that is new. */
struct build *build_register(const struct build_request *request, struct mayfly_error *error);

/* Points clean tags at the build that `reference` stands for. */
struct build *tags_assign(const struct owner *caller, const char *reference, const struct string_list *tags,
                          struct mayfly_error *error);
bool tags_remove(const struct owner *caller, const char *name, const struct string_list *tags,
                 struct mayfly_error *error);

/* Ends the builds that have waited too long. It needs no lock, and does not sleep. */
void builds_expire(void);

/* Ends a build that has failed and has no fiber. */
void build_end_early(struct build *build);

/* Forgets the oldest of its failed builds, if they are too many. The caller holds the lock. */
void template_forget_failures(struct template *template);

/* ---- upkeep.c ---- */

/* Its builds are stopped and its files removed in the background. Its sandboxes run on. */
bool template_delete(const struct owner *caller, const char *name, struct mayfly_error *error);
bool template_remove(struct template *template, struct mayfly_error *error); /* for who holds the lock */

/* Once the sandboxes' store is open: lists the templates, and removes what a crash left behind. */
bool templates_open(const char *state_directory, struct mayfly_error *error);

/* Ends every build that is under way, and waits for them. */
void templates_shut_down(void);
bool templates_are_closing(void);

/* ---- building.c ---- */

/* `asked` is the body of E2B's request to start a build. It returns once the build is under way. */
bool build_start(const struct owner *caller, const char *template, const char *id, yyjson_val *asked,
                 struct mayfly_error *error);

/* Notes why a build fails, unless that has been noted. Returns false. */
bool build_fail(struct build *build, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* ---- start_command.c ---- */

/* Starts a sandbox of a build's new image. If there is a start command, it runs that and takes a snapshot. */
bool build_try(struct build *build);

/* ---- uploads.c ---- */

/* Makes the token under which one archive may be stored for the builds of a template that are waiting. */
bool upload_offer(const struct template *template, const char *name, char token[TOKEN_SIZE],
                  struct mayfly_error *error);
struct owner *upload_check(const char *token, struct mayfly_error *error); /* whose it is, or NULL */
bool upload_store(const char *token, struct mayfly_bytes archive, struct mayfly_error *error);

/* Appends [NAME, PATH] for each archive of its template that was offered since the build was asked for. */
void uploads_write(struct buffer *text, const struct build *build);

/* Deletes the archives that no build can use any more. It may sleep. */
void uploads_sweep(void);

/* ---- log.c ---- */

/* An entry is a line of JSON. It is kept in memory until build_log_flush, which sleeps. */
void build_log(struct build *build, const char *level, struct mayfly_bytes message);
void build_log_printf(struct build *build, const char *level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void build_log_flush(struct build *build);

/* Appends, as items of an array, entries of `level` or above. It sleeps. */
bool build_log_read(struct buffer *text, const struct build *build, const char *level, size_t offset,
                    size_t limit, struct mayfly_error *error);

#endif
