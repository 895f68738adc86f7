/* The agent: the kernel's own process, which serves the host's requests. */
#ifndef GUEST_HOST_AGENT_H
#define GUEST_HOST_AGENT_H

#include "abi/protocol.h"
#include "task/wait.h"

struct process;

extern unsigned agent_flags;          /* the host's protocol_configure_flags */
extern struct wait_queue agent_queue; /* wakes the agent */

_Noreturn void agent_run(void);

/* Sends one frame, blocking while the stream is full. The payload may be in user memory. 0 or -EFAULT. */
int agent_send(enum protocol_type type, uint16_t flags, uint32_t id, const void *payload, size_t size);

bool agent_serve_next_frame(void); /* false if no whole frame has come */

/* Each serves one frame, whose payload is aligned and has a NUL after it. */
void agent_serve_file(const struct protocol_frame *frame, const void *payload);
void agent_serve_part(uint32_t whole_size, const void *payload, size_t size);
void agent_serve_spawn(const struct protocol_frame *frame, const void *payload); /* EXECUTE too */
void agent_serve_resize(uint32_t id, const struct protocol_window *window);
void agent_serve_hold(uint32_t id, bool held);
void agent_serve_signal(uint32_t id, int signal, bool whole_group);

bool agent_send_news(void); /* of the watchers; true if it sent any, which may have blocked */

struct process *agent_find_process(uint32_t id); /* by the host's number; NULL if it has exited */

/* PROTOCOL_SYSCALL. */
long agent_message_call(long operation, void *buffer, size_t size);

/* There was no memory for a channel's input: kills whoever might read it. */
void agent_input_lost(uint32_t channel_id);

/*
 * Whether a process must not be killed for want of memory. The runner is spared while a job is a command: it
 * only sleeps, and its pages would raise the command's limit.
 */
bool agent_spares(const struct process *process);

/* Whether the job is waiting for the host: for input, for room for its output, or to be ended. */
bool agent_awaits_host(void);

/* What the rest of the kernel tells the agent about processes. */
void agent_process_forked(struct process *child);
void agent_process_exiting(struct process *process); /* before anything is torn down; may not return */
void agent_process_gone(struct process *process);

#endif
