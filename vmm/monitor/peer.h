/*
 * The monitor's end of the link, whose other end, the peer, is libmayfly. Each of these functions exits
 * quietly if it finds that the library has gone.
 */
#ifndef MONITOR_PEER_H
#define MONITOR_PEER_H

#include "link/link.h"
#include "vsock.h"

/* The guest's stream: what is still to be given to it, and what has been taken from it. */
extern struct vsock_bytes peer_input, peer_output;

struct peer_message {
    enum link_type type;
    union {
        struct link_start start;
        struct link_pages pages;
        struct link_begin begin;
        struct link_alarm alarm;
        struct link_point point;
        uint32_t hold;
        uint64_t extension_ns;
    };
};

void peer_init(void);

/* Between jobs: sleeps until a message of this type comes, and drops the messages before it. */
void peer_await(enum link_type type, struct peer_message *message);

/*
 * During a job: adds DATA to peer_input and returns the next message of any other type, if one has come. It
 * never blocks, and it reads the socket only if peer_notice or peer_poll has said that there may be something
 * to read.
 */
bool peer_next(struct peer_message *message);

/* Notes that the socket may have something to read. It is safe to call from a signal handler. */
void peer_notice(void);

/* Sleeps until the socket needs attention, a signal comes or the time passes; UINT64_MAX is no limit. */
void peer_poll(uint64_t timeout_ns);

/*
 * Sends as much of peer_output as the socket will take. If that was all of it, this empties the buffer and
 * returns true.
 */
bool peer_flush(void);

/* Sends all of peer_output and then a message made of two parts, waiting if need be. */
void peer_send(enum link_type type, const void *head, size_t head_size, const void *tail, size_t tail_size);

/* Drops what the last job did not read, and the memory that its streams used. */
void peer_end_job(void);

/* Reports a failure of the host's, never one that a guest can cause, and exits. */
_Noreturn void peer_fault(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * Returns the result of a system call. If the call failed, it reports "cannot ACTION" and the cause, and
 * exits.
 */
long peer_must(long result, const char *action);

#endif
