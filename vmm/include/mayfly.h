/*
 * libmayfly: runs untrusted code in clean KVM virtual machines.
 *
 * Open a pool on an image, then either run whole jobs with mayfly_run, or take a VM from the pool and talk to
 * it. Functions that can fail return false or NULL and fill in the caller's mayfly_error. A pool may be used
 * from many threads; a VM from one at a time. The library installs no signal handler, prints nothing and
 * never exits. Zero every structure that you pass in: a zero field means its default.
 */
#ifndef MAYFLY_H
#define MAYFLY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum mayfly_error_kind {
    MAYFLY_ERROR_INTERNAL = 1, /* a fault of Mayfly's or of the host */
    MAYFLY_ERROR_INVALID,      /* the caller asked for something that cannot be */
    MAYFLY_ERROR_NOT_FOUND,    /* no such image or saved sandbox */
    MAYFLY_ERROR_DAMAGED,      /* a stored file fails its checks */
    MAYFLY_ERROR_NO_KVM,
    MAYFLY_ERROR_EXHAUSTED, /* the host is out of disk, memory, processes or descriptors */
};

struct mayfly_error {
    enum mayfly_error_kind kind;
    char message[512]; /* for the user: the cause, and the remedy where there is one */
};

/* Fills in `error` and returns false. */
bool mayfly_fail(struct mayfly_error *error, enum mayfly_error_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

struct mayfly_bytes {
    const void *data;
    size_t size;
};

const char *mayfly_version(void);

/* Where the shipped files are (holds share/mayfly and libexec/mayfly), and where the user's data is kept. */
const char *mayfly_prefix(void);
const char *mayfly_data_directory(void);

/* ---- Pools ---- */

struct mayfly_pool;
struct mayfly_vm;

struct mayfly_pool_options {
    const char *image; /* "python" */
    unsigned idle_max; /* VMs kept ready between jobs; 64. A pool never makes a caller wait for one */
    bool fresh_vm;     /* a new process and VM for each job, in place of a reset */
    bool namespaces;   /* add empty namespaces to the jail */
    void (*progress)(const char *line); /* told of slow work, such as building the image's template */
};

/* Builds the image's template if it is missing, stale or damaged. */
struct mayfly_pool *mayfly_pool_open(const struct mayfly_pool_options *options, struct mayfly_error *error);
void mayfly_pool_close(struct mayfly_pool *pool); /* after all its VMs are released */

/* For a program that runs one job and exits: VMs that end from now on are left for init to reap. */
void mayfly_exit_soon(void);

/*
 * Returns a pool of the same image and options, whose template has also preloaded `module`. The first call
 * for a module opens that pool, and builds its template if need be; later calls return the same one. It
 * belongs to `pool`: it counts in that pool's stats, and is closed with it and never by itself.
 */
struct mayfly_pool *mayfly_pool_preloading(struct mayfly_pool *pool, const char *module,
                                           struct mayfly_error *error);

/* A module for that call. It starts the image's IPython, if there is one, for VMs that will run cells. */
#define MAYFLY_CELLS_MODULE "mayfly_guest.ipython"

/*
 * A pool keeps its image as it was when the pool was opened. This number changes whenever the user's image of
 * that name is made, replaced or removed. It costs one system call.
 */
uint64_t mayfly_image_revision(const char *image);

/* Calls `visit` with the name of each of the user's images, in order. The shipped ones are not among them. */
void mayfly_images_visit(void (*visit)(void *context, const char *image), void *context);

/* Calls `visit` for each language in an image's manifest: a stock language's name, or a row of JSON. */
bool mayfly_image_languages(const char *image, void (*visit)(void *context, const char *entry), void *context,
                            struct mayfly_error *error);

/* Starts VMs until `count` are idle. */
bool mayfly_pool_warm(struct mayfly_pool *pool, unsigned count, struct mayfly_error *error);

/* Ends idle VMs, the longest idle first, until at most `count` are left. Returns how many are. */
unsigned mayfly_pool_trim(struct mayfly_pool *pool, unsigned count);

struct mayfly_pool_stats {
    unsigned idle, busy;
    uint64_t started, reused, discarded;
};
void mayfly_pool_stats(struct mayfly_pool *pool, struct mayfly_pool_stats *stats);

/*
 * ---- Outbound network ----
 *
 * A list of entries is NULL-terminated, or NULL. An entry is a name, *.name, *, an address or a CIDR range,
 * perhaps with :PORT or :FIRST-LAST. An allowlist never changes, and may be used from many threads.
 */

struct mayfly_network;

/* `allow_private` holds the private and loopback ranges into which allowed names may resolve. */
struct mayfly_network *mayfly_network_create(const char *const *allow, const char *const *allow_private,
                                             struct mayfly_error *error);
void mayfly_network_free(struct mayfly_network *network); /* VMs and narrowed lists keep their own hold */

struct mayfly_network_attempt {
    const char *name;    /* only a-z 0-9 . - and _; "" if the guest gave an address */
    const char *address; /* "" if the name was not resolved */
    uint16_t port;       /* 0 for a name lookup that was denied */
    const char *denial;  /* the reason, a constant string; NULL if it was allowed */
};

struct mayfly_network_request {
    const char *const *allow; /* wins over `deny` */
    const char *const *deny;  /* in both, 0.0.0.0/0 means everything, as * does */
    bool allow_others;        /* leave what neither lists to the parent; otherwise it is denied */

    /* Called within mayfly_run and mayfly_vm_next_event, as often as the guest likes. May not use the VM. */
    void (*on_attempt)(void *context, const struct mayfly_network_attempt *attempt);
    void *context;
};

/* Allows what both `parent` (NULL: nothing) and `request` do. An entry wholly outside `parent` is invalid. */
struct mayfly_network *mayfly_network_narrow(const struct mayfly_network *parent,
                                             const struct mayfly_network_request *request,
                                             struct mayfly_error *error);

/*
 * Lets an application stand between a guest and some of its servers. It is offered each connection that the
 * list has allowed, that was made by name, and whose first bytes are the guest's and begin a TLS handshake.
 * The functions are called where on_attempt is.
 */
struct mayfly_network_diverter {
    bool (*wants)(void *context, const char *name, uint16_t port);

    /* Both descriptors are non-blocking, and are closed after the call. False resets the connection. */
    bool (*take)(void *context, const char *name, uint16_t port, int guest_fd, int server_fd);
    void *context;
};

/* Before any VM has the list. mayfly_vm_set_network cuts the connections that it wants but began too early.
 */
void mayfly_network_divert(struct mayfly_network *network, struct mayfly_network_diverter diverter);

/* Totals of a list and of all those narrowed from it. */
struct mayfly_network_stats {
    uint64_t allowed, denied;
    uint64_t sent_bytes, received_bytes;
};
void mayfly_network_stats(const struct mayfly_network *network, struct mayfly_network_stats *stats);

/* ---- Checking the machine ---- */

bool mayfly_kvm_check(struct mayfly_error *error); /* the error says how to get /dev/kvm */
const char *mayfly_kvm_backend(void);              /* "kvm_intel", "kvm_amd", "kvm_pvm" or "unknown" */

/* Reads all of an image's layers and its template, which it builds if that is missing or damaged. */
bool mayfly_image_verify(const struct mayfly_pool_options *options, struct mayfly_error *error);

struct mayfly_jail {
    bool seccomp, no_new_privileges, namespaces, cgroup;
    unsigned user_id;
    unsigned landlock_version; /* the host's, which a jail always uses; 0 if it has none */
};

/* Starts a VM, and reports what the host's kernel says of its process. */
bool mayfly_pool_inspect_jail(struct mayfly_pool *pool, struct mayfly_jail *jail, struct mayfly_error *error);

/* ---- Limits and outcomes ---- */

#define MAYFLY_MEMORY_MIB_MAX 30720
#define MAYFLY_DISK_MIB_MAX 15360
#define MAYFLY_PROCESSES_MAX 32768
#define MAYFLY_DEFAULT_PROCESSES 64
#define MAYFLY_DEFAULT_TIMEOUT_S 30
#define MAYFLY_DEFAULT_MEMORY_MIB 512
#define MAYFLY_DEFAULT_OUTPUT_BYTES 16777216 /* 16 MiB */

struct mayfly_limits {
    double timeout_s;      /* CPU time. Negative for none */
    double wall_timeout_s; /* by default 2 x timeout_s + 1. Negative for none */
    uint32_t memory_mib;
    uint64_t max_output_bytes; /* stdout and stderr together */
    bool seeded;
    uint64_t seed;
    const struct mayfly_network *network; /* none */
    bool debug;                           /* have the guest kernel log, unimplemented system calls included */
    uint16_t max_processes;
    uint32_t disk_mib; /* files are kept on the host's disk, up to this size; 0 keeps them in memory */
};

/* Returns the limits with each zero time or size replaced by its default. */
struct mayfly_limits mayfly_limits_complete(struct mayfly_limits limits);

enum mayfly_status {
    MAYFLY_OK,
    MAYFLY_ERROR,
    MAYFLY_TIMEOUT,
    MAYFLY_MEMORY_LIMIT,
    MAYFLY_OUTPUT_LIMIT,
    MAYFLY_CRASHED,
    MAYFLY_INTERNAL_ERROR, /* only on the host's own evidence: nothing that a guest does can cause it */
};
const char *mayfly_status_name(enum mayfly_status status); /* "ok", "memory_limit" and so on */

struct mayfly_usage {
    double cpu_ms;
    double wall_ms;
    uint64_t memory_kib;
};

/* What a runner sends or is sent: a list of byte strings, of which the first is the message's name. */
struct mayfly_message {
    const struct mayfly_bytes *fields;
    size_t count;
};
bool mayfly_message_is(const struct mayfly_message *message, const char *name);

/* ---- Whole jobs ---- */

struct mayfly_file {
    const char *path; /* in the guest; relative to /home/user */
    struct mayfly_bytes content;
    unsigned mode; /* 0644. Among a job's files, S_IFDIR asks for a folder */
};

enum mayfly_stream {
    MAYFLY_STDOUT = 1,
    MAYFLY_STDERR,
    MAYFLY_LOG
};

struct mayfly_conversation;

struct mayfly_job {
    struct mayfly_limits limits;
    struct mayfly_bytes code;
    const char *filename;           /* the code is saved there and run as that script; NULL is like `-c` */
    const char *const *arguments;   /* sys.argv[1:], NULL-terminated */
    const char *const *environment; /* NAME=VALUE, NULL-terminated */
    struct mayfly_message request;  /* if it has fields, sent to the runner in place of the four above */

    struct mayfly_bytes input; /* stdin */
    bool input_from_fd;        /* read stdin from input_fd instead, as the job needs it */
    int input_fd;

    const struct mayfly_file *files;
    size_t file_count;
    /* NULL-terminated. Those that are regular files come back in the result, up to 256 MiB in all. */
    const char *const *fetch_files;
    /* So do up to 10,000 files under this folder, named relative to it. Links in it are not followed. */
    const char *fetch_directory;

    bool signals_from_fd; /* each byte read from signal_fd is a signal for the job's process group */
    int signal_fd;

    /* Takes output as it comes, which is then not kept in the result. Returning false ends the job. */
    bool (*on_output)(void *context, enum mayfly_stream stream, struct mayfly_bytes bytes);
    /*
     * Called about every 100 ms. The VM is only for mayfly_vm_hold, mayfly_vm_is_busy and mayfly_vm_set_nice.
     * Returning false ends the job.
     */
    bool (*on_tick)(void *context, struct mayfly_vm *vm, double cpu_ms);
    void *context;

    bool fetch_only_changed;      /* under fetch_directory, leave out files that are as the image has them */
    const int64_t *file_times_ns; /* when each of `files` was modified, since the epoch; NULL is now */

    bool input_as_file; /* stdin is a regular file, and the program starts once it is whole */

    /*
     * Takes the place of `input`, and is called as the job starts. While it runs, stdout goes only to
     * mayfly_conversation_hear. If it returns true, stdin is closed and the job runs to its end. If it
     * returns false, the job is ended.
     */
    bool (*converse)(void *context, struct mayfly_conversation *conversation);
};

enum mayfly_turn {
    MAYFLY_TURN_SPOKE, /* the output lasts until the next call for this conversation */
    MAYFLY_TURN_WAITS, /* it has read all its input and waits for more, which is charged to no limit */
    MAYFLY_TURN_ENDED,
};

/*
 * Waits for the program to write to stdout or to end. Unless `until_it_waits` is set, a program that waits
 * for input meanwhile does so at the cost of its wall time.
 */
enum mayfly_turn mayfly_conversation_hear(struct mayfly_conversation *conversation, bool until_it_waits,
                                          struct mayfly_bytes *output);
void mayfly_conversation_say(struct mayfly_conversation *conversation, struct mayfly_bytes input);

/* Adds to both of the job's time limits, such as to make up for what the turns cost it. */
void mayfly_conversation_extend(struct mayfly_conversation *conversation, uint32_t time_ms);

/* Everything in a result came from an untrusted program: text may hold any bytes. A NUL follows each. */
struct mayfly_result {
    enum mayfly_status status;
    int exit_code; /* the program's, or 128 + its signal; 124, 137, 139 or 125 for the other statuses */
    struct mayfly_bytes output, error_output;
    struct {
        struct mayfly_bytes name, value, traceback; /* name is empty if none was raised */
    } exception;
    char detail[512];                /* the cause, where the status and the output do not give it */
    struct mayfly_message *messages; /* the runner's other messages, "result" (rich output) among them */
    size_t message_count;
    struct mayfly_file *files;
    size_t file_count;
    struct mayfly_usage usage;
    void *storage;
};

/* Runs a job in a clean VM and waits for it. False only if the job is invalid or no VM could be had. */
bool mayfly_run(struct mayfly_pool *pool, const struct mayfly_job *job, struct mayfly_result *result,
                struct mayfly_error *error);
void mayfly_result_free(struct mayfly_result *result);

/* The signal that killed a job's program. It is 0 if the program exited, or if a limit stopped its VM. */
int mayfly_result_signal(const struct mayfly_result *result);

struct mayfly_program {
    /*
     * Its path in the guest, or a name without a slash to look for in PATH. NULL is the image's ENTRYPOINT,
     * followed by the job's arguments or, if there are none, by the image's CMD.
     */
    const char *name;
    const char *user;      /* USER or USER:GROUP, each a name in the image or a number; the image's user */
    const char *directory; /* the image's working folder */

    /*
     * Its streams are a terminal, and all its output is MAYFLY_STDOUT. If the job's input_fd is a terminal,
     * the guest's takes its size, and does so again whenever signal_fd gives SIGWINCH.
     */
    bool terminal;

    /* If it exits with 0, all that it changed in the file system is written there, as an OCI layer's tar. */
    bool changes_to_fd;
    int changes_fd;
};

/*
 * Like mayfly_run, but the job is a program of the image, which needs no runner. The program gets the job's
 * `arguments` after its own name. The job may have no `code`, `filename` or `request`. Relative paths, here
 * and in the job, start at the image's working folder: its WORKDIR, or else /home/user. If the program cannot
 * be started, the status is MAYFLY_ERROR, `detail` says why, and the exit code is 127 if the program was not
 * found and otherwise 126.
 */
bool mayfly_exec(struct mayfly_pool *pool, const struct mayfly_program *program, const struct mayfly_job *job,
                 struct mayfly_result *result, struct mayfly_error *error);

/*
 * ---- Starting points ----
 *
 * A starting point is the state of a program that has started, and has yet to see its input. Jobs that begin
 * there do not wait for it to start again.
 */

/*
 * Returns a pool whose template is a starting point, which all callers share: so nothing in `start` may come
 * from a party that the jobs do not trust. The program is started as by mayfly_exec, with the `arguments`,
 * `environment`, `files`, `input` and `limits.max_processes` of `start`, but its stdin stays open. The point
 * is where it waits for more input and has nothing else to do. It is an error if the program ends first.
 *
 * The template is cached under `name`, and replaces one of that name that was started in another way. As with
 * mayfly_pool_preloading, later calls quickly return the same pool, and that belongs to `pool`.
 */
struct mayfly_pool *mayfly_pool_starting(struct mayfly_pool *pool, const char *name,
                                         const struct mayfly_program *program, const struct mayfly_job *start,
                                         struct mayfly_error *error);

/*
 * Like mayfly_exec, for the program that waits in a pool from mayfly_pool_starting. It finds the job's files
 * in place, and then gets the job's input. The job can have no `arguments`, `environment` or `input_as_file`.
 * It is not charged for the program's start, and does not get what the program wrote then.
 */
bool mayfly_resume(struct mayfly_pool *pool, const struct mayfly_job *job, struct mayfly_result *result,
                   struct mayfly_error *error);

/*
 * A series is one untrusted program that is run on many inputs, by one thread at a time. Its jobs have the
 * same program, arguments, environment and files. Where that saves time, they begin at a starting point: the
 * moment at which the program first looks at its stdin. The point's VM serves nobody else, and is destroyed
 * with the series.
 *
 * A job's result is that of mayfly_exec, with the output, time and memory of the start. Two things can
 * differ. Random numbers that the program drew before the point are the same in all the jobs, and the
 * processor's cycle counter jumps there. The program's clocks do not jump, so its time of day falls behind.
 *
 * Only a job that has `input_as_file`, and no network, disk, `on_output` or files to fetch, can begin at the
 * point.
 */
struct mayfly_series;
#define MAYFLY_SERIES_COPY_MIB_MAX 128 /* what a point's VM may hold beside a job's own memory */
struct mayfly_series *mayfly_series_open(struct mayfly_pool *pool, size_t job_count,
                                         struct mayfly_error *error);

/* If `program` is NULL, this takes the place of mayfly_run, and the jobs have the same code or request. */
bool mayfly_series_exec(struct mayfly_series *series, const struct mayfly_program *program,
                        const struct mayfly_job *job, struct mayfly_result *result,
                        struct mayfly_error *error);
void mayfly_series_close(struct mayfly_series *series); /* before its pool */

/*
 * ---- Single VMs ----
 *
 * Requests are queued and never block; answers come as events. A VM starts with one process, MAYFLY_MAIN: the
 * image's runner, which waits for a message. python-embed/messages.h lists the messages.
 */

#define MAYFLY_MAIN 1

enum mayfly_lifetime {
    MAYFLY_UNTIL_EXIT,    /* stops when MAYFLY_MAIN exits or a limit is passed: the fastest */
    MAYFLY_UNTIL_LIMIT,   /* outlives MAYFLY_MAIN, so that files can be fetched */
    MAYFLY_UNTIL_RELEASE, /* a sandbox: only the memory limit applies; it can be saved, and is never reused */
};

/* An image that names no runner has no MAYFLY_MAIN, and gives only sandboxes. */
struct mayfly_vm *mayfly_vm_acquire(struct mayfly_pool *pool, const struct mayfly_limits *limits,
                                    enum mayfly_lifetime lifetime, struct mayfly_error *error);

/* Fails, with a message for the user, if the VM's image names no runner. */
bool mayfly_vm_check_runner(const struct mayfly_vm *vm, struct mayfly_error *error);

/*
 * Fails, with a message that names `feature`, if the VM is a sandbox that the first release saved. Its kernel
 * has no terminals, no users but root and the image's, and no file operations after MAYFLY_FILE_REMOVE.
 */
bool mayfly_vm_check_kernel(const struct mayfly_vm *vm, const char *feature, struct mayfly_error *error);

/* The HOME of the image's user. It lasts as long as the VM. */
const char *mayfly_vm_home(const struct mayfly_vm *vm);

/* Ends whatever the VM is doing, without waiting, and frees it. */
void mayfly_vm_release(struct mayfly_vm *vm);

enum mayfly_event_type {
    MAYFLY_EVENT_OUTPUT,    /* process, stream, bytes */
    MAYFLY_EVENT_MESSAGE,   /* process, message */
    MAYFLY_EVENT_SPAWNED,   /* process; pid, or error_number */
    MAYFLY_EVENT_EXITED,    /* process; exit_code or signal; out_of_memory */
    MAYFLY_EVENT_FILE,      /* request; error_number, or bytes (READ) or entries (STAT, LIST) */
    MAYFLY_EVENT_ALARM,     /* usage: the time given to mayfly_vm_set_alarm has passed */
    MAYFLY_EVENT_USAGE,     /* usage: answers mayfly_vm_set_alarm */
    MAYFLY_EVENT_SAVED,     /* error, which is NULL on success: answers mayfly_vm_save */
    MAYFLY_EVENT_STOPPED,   /* status (OK unless a limit or a fault stopped it), usage, detail; the last */
    MAYFLY_EVENT_CONNECTED, /* request; error_number: answers mayfly_vm_connect */
    MAYFLY_EVENT_NEWS,      /* request: the number of a watcher that announces, and has new changes */
};

struct mayfly_file_entry {
    const char *name;
    const char *target; /* of a symbolic link, else "" */
    uint64_t size;
    int64_t modified_ns;
    unsigned mode, user_id, group_id;
    bool has_metadata;
};

/* What an event points to lasts until the next call of mayfly_vm_next_event or mayfly_vm_release. */
struct mayfly_event {
    enum mayfly_event_type type;
    uint32_t process, request;
    enum mayfly_stream stream;
    struct mayfly_bytes bytes;
    struct mayfly_message message;
    int pid, exit_code, signal, error_number;
    bool out_of_memory;
    const struct mayfly_file_entry *entries;
    size_t entry_count;
    enum mayfly_status status;
    struct mayfly_usage usage;
    const char *detail;
    const struct mayfly_error *error;
};

/*
 * Sends what is queued and waits up to timeout_ms (-1: for ever) for an event; false if none came. In an
 * event loop, call it with 0 until it returns false: after making requests, and whenever mayfly_vm_fd is
 * readable, or writable while mayfly_vm_wants_write. A guest whose events are not taken is made to wait,
 * and so is one that awaits input or a message between two calls. Neither wait counts as its wall time.
 * Call it once a second as well while you wait for anything: that is how a hung VM process is noticed.
 */
bool mayfly_vm_next_event(struct mayfly_vm *vm, struct mayfly_event *event, int timeout_ms);
int mayfly_vm_fd(const struct mayfly_vm *vm);
bool mayfly_vm_wants_write(const struct mayfly_vm *vm);
size_t mayfly_vm_queued_bytes(const struct mayfly_vm *vm); /* of requests that the guest has yet to take */
int mayfly_vm_pid(const struct mayfly_vm *vm);             /* of its process on the host */

/*
 * How a program ended, from its EXITED event and the name of the exception that it reported, if any. Runs,
 * cells, commands and the grader all take their status from this function.
 */
enum mayfly_status mayfly_exit_status(const struct mayfly_event *exit, struct mayfly_bytes exception_name);

/* Fills in a result's status, exit code, detail and usage as mayfly_run does. Give it EXITED, then STOPPED.
 */
void mayfly_result_take_end(struct mayfly_result *result, const struct mayfly_event *event);

void mayfly_vm_send(struct mayfly_vm *vm, uint32_t process, struct mayfly_message message);
void mayfly_vm_write_input(struct mayfly_vm *vm, uint32_t process, struct mayfly_bytes bytes);
void mayfly_vm_close_input(struct mayfly_vm *vm, uint32_t process);
void mayfly_vm_signal(struct mayfly_vm *vm, uint32_t process, int signal, bool whole_group);
void mayfly_vm_stop(struct mayfly_vm *vm); /* STOPPED follows the output so far */

/* Times count from now; 0 is none. For sandboxes, whose calls each have their own limit. */
void mayfly_vm_set_alarm(struct mayfly_vm *vm, double timeout_s, double wall_timeout_s);

/* Replaces the allowlist (NULL: nothing) of a VM that began with one, and cuts the connections now denied. */
void mayfly_vm_set_network(struct mayfly_vm *vm, const struct mayfly_network *network);

#define MAYFLY_INBOUND_MAX 256 /* connections into one VM at once */

/*
 * Connects to a TCP port in the guest, which needs no allowlist. Returns a stream socket that does not block,
 * for the caller to close, or -1. Bytes move while events are taken. A CONNECTED event with the number in
 * `request` says whether a program listens there; one that listens only on loopback counts if
 * `with_loopback`. The first call may change mayfly_vm_fd. In a restored copy of the VM, the connection is
 * reset.
 */
int mayfly_vm_connect(struct mayfly_vm *vm, uint16_t port, bool with_loopback, uint32_t *request,
                      struct mayfly_error *error);

/* Moves the VM's process in the host's scheduler: 0 is normal, 19 the lowest. A lowered VM is not reused. */
void mayfly_vm_set_nice(struct mayfly_vm *vm, int nice);

/*
 * A VM that is held does not run, until it is let go or stopped. To the guest that is like waiting for a
 * core, and it is charged to neither time limit. Unlike a lower priority, it can be undone.
 */
void mayfly_vm_hold(struct mayfly_vm *vm, bool held);
bool mayfly_vm_is_busy(const struct mayfly_vm *vm); /* at this moment it is running, or waiting for a core */

struct mayfly_window {
    uint16_t rows, columns;
};

#define MAYFLY_GROUPS_MAX 1024

struct mayfly_user {
    uint32_t id;
    uint32_t group_count;   /* at least 1 */
    const uint32_t *groups; /* the first is the primary one */
};

struct mayfly_command {
    const char *const *arguments;   /* NULL-terminated; the first is an absolute path. NULL: a new runner */
    const char *const *environment; /* added to the image's */
    const char *directory;          /* /home/user */
    bool as_root;

    /* If set, its streams are a terminal. Its input is typed there, and all its output is MAYFLY_STDOUT. */
    const struct mayfly_window *terminal;
    const struct mayfly_user *user; /* if set, takes the place of `as_root`, but sets no variable */
};

/* Returns the new process's number, or 0 if the command is invalid. It leads its own session. */
uint32_t mayfly_vm_spawn(struct mayfly_vm *vm, const struct mayfly_command *command,
                         struct mayfly_error *error);

void mayfly_vm_resize(struct mayfly_vm *vm, uint32_t process, struct mayfly_window window);

/* Stops a terminal's output, so that its programs wait, or lets it go on. A restored VM holds none. */
void mayfly_vm_hold_display(struct mayfly_vm *vm, uint32_t process, bool held);

enum mayfly_file_operation {
    MAYFLY_FILE_WRITE = 1, /* makes parents */
    MAYFLY_FILE_READ,
    MAYFLY_FILE_STAT,
    MAYFLY_FILE_LIST,
    MAYFLY_FILE_MKDIR, /* makes parents; EEXIST if it is there */
    MAYFLY_FILE_MOVE,
    MAYFLY_FILE_REMOVE, /* with all that it holds */

    MAYFLY_FILE_FOLLOW =
        11,          /* as STAT, but follows links; the entry's target is the path that they lead to */
    MAYFLY_FILE_WHO, /* gives two uint32_t: the image's user, and that user's primary group */

    /*
     * Metadata is a file's extended attributes under "user.e2b.". An item of it is a key, a NUL, a uint32_t
     * size, and a value of that size.
     */
    MAYFLY_FILE_GET_METADATA, /* gives all of a file's items */
    MAYFLY_FILE_ADD_METADATA, /* `content` is items, of up to 32 KiB */

    /*
     * A watcher collects the changes in a folder. Each is a byte of mayfly_change, a path from the folder,
     * and a NUL. The path "." is the folder itself, which is watched until it is moved or removed.
     */
    MAYFLY_FILE_WATCH,        /* EMFILE if there are MAYFLY_WATCHERS_MAX */
    MAYFLY_FILE_TAKE_CHANGES, /* gives those since the last time; EOVERFLOW once any has been lost */
    MAYFLY_FILE_UNWATCH,
};

enum mayfly_change {
    MAYFLY_CHANGE_CREATE = 1, /* or moved here */
    MAYFLY_CHANGE_WRITE,
    MAYFLY_CHANGE_REMOVE,
    MAYFLY_CHANGE_RENAME, /* moved away */
    MAYFLY_CHANGE_ATTRIBUTES,
};

#define MAYFLY_WATCHERS_MAX 128
#define MAYFLY_CHANGES_BYTES_MAX 4194304 /* 4 MiB: what one watcher holds */

struct mayfly_file_request {
    enum mayfly_file_operation operation;
    struct mayfly_file file; /* content and mode are for WRITE */
    const char *new_path;    /* for MOVE */
    uint64_t max_bytes;      /* for READ, which gives EFBIG for a larger file; 256 MiB */
    bool as_root;
    bool anywhere; /* as the image's user, but even where that user has no permission */

    const struct mayfly_user *user; /* if set, takes the place of the image's user and of `as_root` */
    uint32_t watcher;               /* the caller's number for it. Only WATCH looks at the path */
    bool recursive;                 /* for WATCH */
    bool announces;                 /* for WATCH: it gives NEWS events, and a restored VM does not have it */

    /* For WRITE: the file loses its metadata, and becomes the user's if it took `anywhere` to write it. */
    bool as_new;
};

/* Returns the request's number, which exactly one FILE event carries unless the VM stops first. */
uint32_t mayfly_vm_file(struct mayfly_vm *vm, const struct mayfly_file_request *request);

/*
 * Saves a sandbox to `path`, atomically and durably; it goes on running. The file pins the template and image
 * that it needs, in the folder `pins` beside it. It is immutable, so it may be linked or renamed in its
 * folder. Later requests wait for it, and are not part of it. A SAVED event answers, unless the VM stops
 * first.
 */
void mayfly_vm_save(struct mayfly_vm *vm, const char *path);

/*
 * A sandbox as it was saved, with its process numbers and its limits of memory, disk and processes. Those
 * from one file share memory until they write.
 */
struct mayfly_vm *mayfly_vm_restore(const char *path, const struct mayfly_limits *limits,
                                    struct mayfly_error *error);

/* Deletes the pins in `directory` that no saved sandbox there needs any more. */
void mayfly_saved_collect(const char *directory);

#endif
