/*
 * Sockets: Unix ones, and TCP and UDP over loopback. There are no packets: a sender puts its bytes straight
 * in the receiver's queue. A TCP connection that leaves or enters the guest is a channel to the host.
 *
 * A socket lives as long as its file. A task sleeps only on its own socket's queue and looks for the other
 * end again afterwards, so no socket holds another.
 */
#ifndef GUEST_NET_SOCKET_H
#define GUEST_NET_SOCKET_H

#include "fs/file.h"
#include "lib/buffer.h"
#include "net/address.h"

#include <sys/socket.h>
#include <sys/uio.h>

#define RIGHTS_MAX 253 /* descriptors in one message */

enum socket_state {
    SOCKET_UNCONNECTED,
    SOCKET_LISTENING,
    SOCKET_CONNECTING,
    SOCKET_CONNECTED, /* and stays so when the other end goes */
};

/* The options that have an effect. Others are only remembered, at the indices after these. */
enum socket_option {
    OPTION_REUSE_ADDRESS,
    OPTION_REUSE_PORT,
    OPTION_SEND_SIZE,
    OPTION_RECEIVE_SIZE,
    OPTION_PASS_CREDENTIALS,
    OPTION_VERSION_6_ONLY,
    OPTION_HOP_LIMIT,
    OPTION_TRAFFIC_CLASS,
    OPTION_REPORT_HOP_LIMIT,
    OPTION_REPORT_TRAFFIC_CLASS,
    OPTION_REPORT_DESTINATION_4,
    OPTION_REPORT_DESTINATION_6,
    OPTION_SLOTS = 48
};

/* An accepted socket inherits these from its listener. */
struct socket_settings {
    int options[OPTION_SLOTS];
    struct linger linger;
    uint64_t send_timeout_ns, receive_timeout_ns; /* 0 is for ever */
};

struct socket {
    struct list link;      /* in socket_list */
    struct list port_link; /* among those that are bound to a port; see binding.c */
    struct file *file;
    int domain, type, protocol;
    enum socket_state state;
    struct socket_settings settings;
    struct wait_queue changed;
    int error; /* a positive errno that the next call reports */

    bool bound;
    struct address local, remote;
    struct inode *inode; /* of a Unix socket's path */
    struct ucred credentials, peer_credentials;
    struct socket *peer;     /* NULL once it is closed */
    struct channel *channel; /* to the host: a TCP connection, or a UDP socket's name lookups */
    bool connect_unreported; /* connect returned before it had an outcome */
    bool read_shut, write_shut;
    bool peer_finished, reset; /* TCP's FIN and RST */

    /* A listener has connections that are ready to accept, and callers that wait for room in that list. */
    struct list accepted, callers;
    unsigned accepted_count, backlog;
    struct list queue_link; /* this socket's link in one of a listener's two lists */

    struct buffer bytes;
    uint64_t bytes_taken;
    struct list messages; /* datagrams, or the descriptors that go with parts of `bytes` */
    size_t messages_cost;
};

struct rights {
    struct rights *next_to_destroy;
    unsigned count;
    struct file *files[RIGHTS_MAX];
};

/* What travels beside the data. */
struct ancillary {
    struct rights *rights; /* or NULL */
    struct ucred credentials;
    struct ip destination;
    int hop_limit, traffic_class;
};

struct message {
    struct list link;
    struct address sender;
    struct ancillary ancillary;
    uint64_t position; /* in a stream */
    size_t size;
    char data[]; /* of a datagram */
};

/* One call's sending or receiving. */
struct transfer {
    const struct iovec *vector; /* the part in use, of an array in the kernel */
    size_t offset;              /* in that part */
    size_t left;                /* in all parts */
    int flags, result_flags;    /* MSG_* */
    uint64_t deadline_ns;
    bool has_address;
    struct address address; /* the destination, or the sender */
    bool has_ancillary;     /* a message was received */
    struct ancillary ancillary;
};

extern struct list socket_list;

/* socket.c */
struct socket *socket_create(int domain, int type, int protocol); /* or NULL; the caller holds its file */
int socket_get(int descriptor, struct socket **socket);
long socket_put(struct socket *socket, long result); /* undoes socket_get, and gives `result` */
int socket_take_error(struct socket *socket);        /* negated, or 0 */
struct ucred socket_caller_credentials(void);
uint64_t socket_deadline(uint64_t timeout_ns);
int socket_wait(struct socket *socket, int flags, uint64_t deadline_ns); /* 0, -EAGAIN or an interruption */
long socket_send(struct socket *socket, struct transfer *transfer);
long socket_receive(struct socket *socket, struct transfer *transfer);

/* binding.c */
int binding_claim(struct socket *socket, const struct address *address);
int binding_ensure(struct socket *socket); /* picks a port or an abstract name if it has none */
uint16_t binding_pick_port(int protocol);
bool binding_conflicts(const struct socket *socket, const struct address *address);
struct address binding_source(const struct socket *socket, const struct address *destination);
int binding_route(const struct socket *socket, struct address *destination); /* IP only; may adjust it */
int binding_find(const struct socket *sender, const struct address *destination, struct socket **found);

/* connection.c: stream and sequenced-packet sockets */
int connection_listen(struct socket *socket, int backlog);
int connection_connect(struct socket *socket, struct address *destination);
int connection_await_caller(struct socket *listener, struct socket **first);
void connection_enqueue(struct socket *listener, struct socket *accepted);
void connection_dequeue(struct socket *listener, struct socket *first); /* passes on the hold on its file */
void connection_join(struct socket *a, struct socket *b);
void connection_fail(struct socket *socket, int error);
void connection_reset(struct socket *socket);
bool connection_is_over(const struct socket *socket); /* as TCP sees it */
int connection_shutdown(struct socket *socket, bool reading, bool writing);
void connection_close(struct socket *socket);

/* stream.c */
long stream_send(struct socket *socket, struct transfer *transfer);
long stream_receive(struct socket *socket, struct transfer *transfer);
bool stream_writable(const struct socket *socket);

/* datagram.c: sequenced packets too */
int datagram_connect(struct socket *socket, struct address *destination); /* NULL disconnects */
long datagram_send(struct socket *socket, struct transfer *transfer);
long datagram_receive(struct socket *socket, struct transfer *transfer);
void datagram_deliver(struct socket *receiver, struct message *message);
bool datagram_writable(const struct socket *socket);
void datagram_close(struct socket *socket);

/* message.c */
void *transfer_span(struct transfer *transfer, size_t *size); /* the next adjacent bytes; some must be left */
void transfer_advance(struct transfer *transfer, size_t size);
struct message *message_from_transfer(struct transfer *transfer, int *error); /* leaves the ancillary data */
int message_to_transfer(const struct message *message, struct transfer *transfer);
void message_take_ancillary(struct message *message, struct transfer *transfer);
void message_give_ancillary(struct message *message, struct transfer *transfer); /* a copy, if peeking */
void message_destroy(struct message *message);
void rights_destroy(struct rights *rights); /* takes NULL */

/* ancillary.c */
int ancillary_from_user(const struct socket *socket, struct ancillary *ancillary, const void *user_control,
                        size_t size);
size_t ancillary_to_user(const struct socket *socket, struct transfer *transfer, void *user_control,
                         size_t size);

/* netlink.c */
int netlink_ask(struct socket *socket, struct transfer *transfer);
void netlink_tell(struct socket *socket, const void *data, size_t size); /* is lost without memory */

/* options.c */
void options_start(struct socket *socket);

/* remote.c: TCP through the host */
int remote_connect(struct socket *socket);
void remote_update(struct socket *socket); /* brings the socket's state up to date with its channel's */
long remote_send(struct socket *socket, struct transfer *transfer);

/* resolver.c: UDP to the name server */
#define RESOLVER_IP IPV4(127, 0, 0, 53)
bool resolver_is_at(const struct address *address);
int resolver_ask(struct socket *socket, struct message *query); /* takes the query */
bool resolver_has_answer(const struct socket *socket);
void resolver_collect(struct socket *socket); /* delivers an answer, if there is one */

#endif
