/*
 * The broker makes one VM's connections, in the caller's process and so outside the monitor's jail.
 * It takes the guest's frames about connections, and leaves its own in a queue. Nothing here blocks.
 */
#ifndef LIBRARY_NETWORK_BROKER_H
#define LIBRARY_NETWORK_BROKER_H

#include "guest/abi/protocol.h"
#include "mayfly.h"

struct broker;

struct broker *broker_create(const struct mayfly_network *network, struct mayfly_error *error);
void broker_destroy(struct broker *broker); /* takes NULL */

/* Replaces the allowlist, and cuts the connections that the new one denies. */
void broker_set_network(struct broker *broker, const struct mayfly_network *network);

/* An epoll descriptor, readable when broker_serve has work. Its owner may add others, with zero as data. */
int broker_fd(const struct broker *broker);
void broker_serve(struct broker *broker);

/* Sends OFFER, and returns the application's end of the new connection, or -1. */
int broker_offer(struct broker *broker, uint32_t id, uint16_t port, uint16_t flags,
                 struct mayfly_error *error);

/* Gives NULL, or how the guest broke the protocol. */
const char *broker_take_frame(struct broker *broker, struct protocol_frame frame,
                              struct mayfly_bytes payload);

/* Whole frames for the guest. Sockets are not read while many wait, so taking them may bring more. */
struct mayfly_bytes broker_output(const struct broker *broker);
void broker_output_taken(struct broker *broker);

bool broker_out_of_memory(const struct broker *broker); /* and so a frame was lost */

#endif
