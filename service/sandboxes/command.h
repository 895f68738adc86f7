/*
 * A command is a program that runs in a sandbox, and a watch is a call that follows its output. A command
 * runs on when its watch ends, and output that nobody watches is dropped.
 */
#ifndef SERVICE_SANDBOXES_COMMAND_H
#define SERVICE_SANDBOXES_COMMAND_H

#include "service/sandboxes/call.h"

#define COMMANDS_MAX 1024

struct command_request {
    struct string_list arguments; /* the first is the program, which is looked for on PATH if need be */
    yyjson_val *environment;      /* on top of the sandbox's; or NULL */
    const char *directory;        /* or NULL */
    const char *user;             /* as user_find takes it */
    bool input_open;
    double timeout_s;                     /* wall time after which it is killed; 0 is none */
    const char *description;              /* JSON, for listings */
    const char *tag;                      /* another name for it than its pid; or NULL */
    const struct mayfly_window *terminal; /* its streams are a terminal of this size; or NULL */
};

/* Names a running command: by its tag, or by its pid if that is NULL. Of several, the oldest is meant. */
struct command_name {
    int pid;
    const char *tag;
};

struct watch {
    struct call call; /* first, so that its handler finds the rest */

    /* Neither may sleep. The first may be NULL. */
    void (*on_started)(struct watch *watch);
    void (*on_output)(struct watch *watch, enum mayfly_stream stream, struct mayfly_bytes bytes);
    void *context;

    uint32_t process;
    int pid;
    bool has_terminal; /* all its output is then MAYFLY_STDOUT */
    bool started, ended;
    int start_error_number, exit_code, signal;
    enum mayfly_status status; /* once it has ended */
    bool output_exceeded;      /* then it has been killed */
    uint64_t output_bytes;
    bool is_behind; /* on_output sets it to end watch_wait, and watch_hold clears it */
    bool holds;
};

/* Each returns once the watch's on_started has been called. watch_end must follow, whatever they return. */
bool command_start(struct watch *watch, struct sandbox *sandbox, const struct command_request *request,
                   const struct caller *caller, struct mayfly_error *error);
bool command_attach(struct watch *watch, struct sandbox *sandbox, struct command_name name,
                    struct mayfly_error *error);

/* Sleeps until the command has ended, the watch is behind, or the deadline has come. */
bool watch_wait(struct watch *watch, double deadline_s, struct mayfly_error *error);

/* Has a terminal's programs wait with their output, or stops asking for that. watch_end stops too. */
void watch_hold(struct watch *watch, bool holds);

void watch_kill(struct watch *watch);
void watch_end(struct watch *watch);

/* ---- command_input.c ---- */

/* Opens the call if it is not open, and finds the command. It returns straight after a call_vm. */
struct command *command_reach(struct call *call, struct sandbox *sandbox, struct command_name name,
                              struct mayfly_error *error);
bool command_find_pid(struct sandbox *sandbox, struct command_name name, int *pid,
                      struct mayfly_error *error);

enum command_input {
    INPUT_STDIN,
    INPUT_END,  /* of stdin; it has no bytes */
    INPUT_KEYS, /* the only kind that a command on a terminal takes */
};

bool command_write_input(struct sandbox *sandbox, struct command_name name, enum command_input kind,
                         struct mayfly_bytes bytes, struct mayfly_error *error);
bool command_resize(struct sandbox *sandbox, struct command_name name, struct mayfly_window window,
                    struct mayfly_error *error);

/* Signals the command's whole process group. */
bool command_signal(struct sandbox *sandbox, struct command_name name, int signal,
                    struct mayfly_error *error);

#endif
