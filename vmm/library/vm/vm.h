/*
 * A VM as the library sees it. Requests become frames (requests.c, channels.c), which cross the link to the
 * monitor (link.c); frames from the guest become events (frames.c). What comes from either is hostile.
 */
#ifndef LIBRARY_VM_VM_H
#define LIBRARY_VM_VM_H

#include "guest/abi/protocol.h"
#include "vmm/library/launch/monitor.h"

#define VM_PROCESSES_MAX 1024
#define VM_MESSAGE_FIELDS_MAX 4096
#define VM_MESSAGE_BYTES_MIN                                                                                 \
    (64 * 1024 * 1024) /* messages may have this much, or max_output_bytes if more                           \
                        */
#define VM_FILE_BYTES_DEFAULT (256 * 1024 * 1024)
#define VM_LISTING_BYTES_MAX (16 * 1024 * 1024)
#define VM_LOG_LINE_MAX 1024
#define VM_LOG_BYTES_MAX (1024 * 1024)

/* A stream from the host to a process. */
struct vm_channel {
    struct buffer waiting; /* for credit */
    uint32_t in_flight;    /* bytes that CREDIT has not returned */
    bool closing, closed;  /* END was asked for; was sent */
};

/* One that has not exited. */
struct vm_process {
    uint32_t number;
    bool spawned;
    struct vm_channel input, messages;
    struct buffer incoming; /* the start of its next message */
    uint64_t incoming_due;  /* that message's size, once it is known */
};

struct vm_file_request {
    uint32_t id, operation;
    uint64_t max_bytes;
    uint32_t replies_left; /* 0 if the library refused it */
    int32_t error_number;
    int sink_fd; /* for CHANGES, whose reply is written there as it comes */
};

/* watchdog.c says what each of these counts. */
struct vm_watchdog {
    int64_t patience_ms, charged_ms; /* no patience: the monitor has no deadline to keep */
    uint32_t answers_owed;           /* ALARMs that USAGE has not answered */
    int64_t silent_ms, stopped_ms, stuck_ms;
    int64_t checked_at_ms, cpu_ms;
};

/* What lasts for one job, or for a sandbox's life, and starts as zero. */
struct vm_session {
    enum mayfly_lifetime lifetime;
    uint32_t memory_mib;
    bool debug;
    uint64_t output_left, log_left, message_limit;
    uint64_t message_bytes; /* in all the processes' `incoming` */
    uint32_t last_process, last_request;
    uint32_t main_process;      /* the one that a job is: MAYFLY_MAIN, or a plain command */
    bool has_terminal;          /* the main process does */
    bool bad_directory;         /* the last process to start could not enter its directory */
    uint32_t messaging_process; /* one that may hold a whole message */
    bool main_exited, guest_spoke;
    int input_fd, signal_fd; /* forwarded to the main process; -1 for none */
    bool watching_output;    /* the broker's epoll also waits for room in the link */
    uint32_t stray_connections;
    bool wants_news; /* it has asked for a watcher that announces */
    uint16_t configure_flags;
    uint32_t data_sent;   /* bytes of DATA; it wraps */
    bool guest_waits;     /* WAITING has come, and has had no answer */
    bool returns_on_wait; /* mayfly_vm_next_event then gives it none, and returns false */
    bool held;
    bool wants_pages; /* they go to the image's working set, so the image must not be shared yet */
    const struct mayfly_bytes *late_input; /* set while a starting point may be taken: sent only if none is */

    bool ending;                /* END has been sent, or the monitor is gone */
    enum mayfly_status verdict; /* once it is not OK, the guest's frames are dropped */
    bool stopped, reported;     /* nothing more will be read; the STOPPED event has been given */
    bool reusable, spoiled;     /* the monitor's word; the library's reasons against */
    struct mayfly_usage usage;
    struct vm_watchdog watchdog;
    int64_t alarm_patience_ms;
};

struct mayfly_vm {
    struct monitor monitor;
    struct link_start start;
    struct opened_image *image;
    struct mayfly_pool *pool; /* NULL for a restored sandbox */
    struct mayfly_vm *next_idle;
    pthread_t released_by;
    uint64_t session_count;
    bool has_point; /* its jobs start from a state that untrusted code made, so it never goes back to its pool
                     */

    struct buffer link_out, link_in;     /* link messages */
    struct buffer frames_out, frames_in; /* the guest's stream */
    struct buffer held;                  /* frames that wait for a save to end */
    struct buffer file_requests;         /* of struct vm_file_request, oldest first */
    struct buffer file_reply;            /* to the oldest, so far */
    struct buffer event_storage;         /* the arrays that the last event points to */
    struct vm_process *processes;
    uint32_t process_count, process_capacity;
    struct broker *broker; /* NULL without a network, until the first inbound connection */
    struct vm_save *save;  /* the one in progress */
    struct mayfly_error save_error;

    struct vm_session session;
    char detail[288]; /* holds a guest's longest panic message */
};

/* ---- vm.c ---- */

bool vm_check_limits(const struct mayfly_limits *limits, struct mayfly_error *error);
struct mayfly_vm *vm_create(struct opened_image *image, struct link_start start, int delta_fd,
                            struct mayfly_error *error);
void vm_destroy(struct mayfly_vm *vm);

/* Queues the start of a session, with the channels as `state` has them. The limits have been checked. */
bool vm_begin(struct mayfly_vm *vm, const struct mayfly_limits *limits, enum mayfly_lifetime lifetime,
              struct mayfly_bytes state, struct mayfly_error *error);
void vm_forget_session(struct mayfly_vm *vm); /* frees what it held, and drops the guest's later frames */

void vm_configure(struct mayfly_vm *vm, uint16_t more_flags); /* adds protocol_configure_flags */
void vm_set_alarm(struct mayfly_vm *vm, double timeout_s, double wall_timeout_s, bool fatal);

/* Has the monitor stop the guest, with this status unless there is one already. */
void vm_end(struct mayfly_vm *vm, enum mayfly_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void vm_abort(struct mayfly_vm *vm); /* after vm_end: kills the monitor in place of waiting for it */
void vm_out_of_memory(struct mayfly_vm *vm);

/* ---- requests.c ---- */

/* A process to start. */
struct vm_spawn {
    struct buffer arguments; /* a packed list, which starts with the program */
    struct buffer variables; /* a packed list, which is added to the image's environment */
    const char *directory;   /* NULL for /home/user */
    uint32_t user_id;
    const struct protocol_execute *execute; /* if set, the process becomes the session's main process */
    bool terminal, input_as_file;           /* that file is filled late if the session has a late_input */
};

/* Returns the new process's number, or 0. It frees the two lists in either case. */
uint32_t vm_spawn(struct mayfly_vm *vm, struct vm_spawn *spawn, struct mayfly_error *error);

/* Sends USER, for the next request to name. False if the user has no groups, or too many. */
bool vm_name_user(struct mayfly_vm *vm, const struct mayfly_user *user, bool anywhere);

/* Fills the stdin of a main process that started without it. */
void vm_give_late_input(struct mayfly_vm *vm, struct mayfly_bytes input);

/* Gives the main process's terminal the size of the terminal `fd`. */
void vm_copy_window(struct mayfly_vm *vm, int fd);

/* ---- link.c, wait.c ---- */

void link_send(struct mayfly_vm *vm, enum link_type type, const void *payload, uint32_t size);
void link_flush(struct mayfly_vm *vm); /* as much as the socket takes at once */
bool link_has_output(const struct mayfly_vm *vm);

/* Makes an event of what has been read already, if there is enough. */
bool link_take_event(struct mayfly_vm *vm, struct mayfly_event *event);
bool link_receive(struct mayfly_vm *vm);        /* false if there was nothing to read */
bool link_is_quiet(const struct mayfly_vm *vm); /* the monitor is there, and has said nothing unasked */

/* ---- network.c ---- */

bool network_begin(struct mayfly_vm *vm, const struct mayfly_network *network, struct mayfly_error *error);
void network_end(struct mayfly_vm *vm); /* closes its connections */
void network_take_frame(struct mayfly_vm *vm, struct protocol_frame frame, struct mayfly_bytes payload);
bool network_take_answer(struct mayfly_vm *vm, uint32_t id, struct mayfly_bytes payload,
                         struct mayfly_event *event); /* to an OFFER */
void network_serve(struct mayfly_vm *vm);             /* before each wait */

/* ---- watchdog.c ---- */

#define WATCHDOG_PERIOD_MS 1000
#define WATCHDOG_GRACE_MS 5000

void watchdog_set(struct mayfly_vm *vm, int64_t patience_ms);
int64_t watchdog_disk_patience_ms(const struct mayfly_vm *vm); /* for saving or restoring a full disk */
void watchdog_check(struct mayfly_vm *vm, bool quiet);         /* quiet: there was nothing to read */

/* ---- channels.c ---- */

/* Queues a frame whose payload is `head` then `tail`. DATA for a process may have any size. */
void vm_submit(struct mayfly_vm *vm, struct protocol_frame frame, struct mayfly_bytes head,
               struct mayfly_bytes tail);
void channels_resume(struct mayfly_vm *vm); /* sends what waited for a save */
bool channels_credit(struct mayfly_vm *vm, uint32_t channel, uint32_t bytes); /* false if it is not due */
bool channels_want_input(struct mayfly_vm *vm);

struct vm_process *process_find(struct mayfly_vm *vm, uint32_t number);
struct vm_process *process_add(struct mayfly_vm *vm, uint32_t number); /* NULL if memory ran out */
void process_remove(struct mayfly_vm *vm, struct vm_process *process);

/* ---- frames.c, message.c, files.c: those that take an event return true if they filled it in ---- */

bool frames_take_event(struct mayfly_vm *vm, struct mayfly_event *event);
bool frames_refuse(struct mayfly_vm *vm, const char *what); /* ends the VM as crashed; returns false */

void message_add(struct mayfly_vm *vm, uint32_t process, struct mayfly_bytes bytes);
bool message_take_event(struct mayfly_vm *vm, struct mayfly_event *event);

/* Like mayfly_vm_file, with all of the protocol's operations and users. */
struct vm_file_order {
    uint32_t operation, user_id;
    struct mayfly_file file;
    const char *new_path; /* for MOVE */
    uint64_t max_bytes;   /* for READ and CHANGES */
    int64_t modified_ns;  /* for SET_TIME */
    int sink_fd;          /* for CHANGES */
    uint32_t watcher;
    uint16_t flags; /* protocol_file_flags */
};
uint32_t vm_file(struct mayfly_vm *vm, struct vm_file_order order);

bool file_take_reply(struct mayfly_vm *vm, struct protocol_frame frame, struct mayfly_bytes payload,
                     struct mayfly_event *event);
bool file_take_refusal(struct mayfly_vm *vm, struct mayfly_event *event);

/* ---- save.c, state.c ---- */

void save_start(struct mayfly_vm *vm, const char *path);
void save_take_part(struct mayfly_vm *vm, uint64_t offset, struct mayfly_bytes bytes);
void save_finish(struct mayfly_vm *vm, uint64_t body_size);
bool save_take_event(struct mayfly_vm *vm, struct mayfly_event *event);
bool save_awaits_guest(const struct mayfly_vm *vm);
void save_cancel(struct mayfly_vm *vm);

void state_encode(const struct mayfly_vm *vm, struct buffer *state);
bool state_decode(struct mayfly_vm *vm, struct mayfly_bytes state, struct mayfly_error *error);

#endif
