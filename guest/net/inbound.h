/* The agent's way into the sockets. */
#ifndef GUEST_NET_INBOUND_H
#define GUEST_NET_INBOUND_H

#include "abi/protocol.h"

/* Answers an OFFER. */
void inbound_serve(const struct protocol_frame *frame, const void *payload);

#endif
