/* A connection to a TCP port in a sandbox. It is a call, so the sandbox is in use for as long as it is open.
 */
#ifndef SERVICE_SANDBOXES_PORT_H
#define SERVICE_SANDBOXES_PORT_H

#include "service/sandboxes/call.h"

/* Starts zeroed. */
struct port {
    struct call call;
    uint32_t request;
    bool is_answered;
    int error_number;
};

/* Wakes the sandbox if it may be woken. Returns a socket that does not block, for the caller to close, or -1.
 */
int port_open(struct port *port, struct sandbox *sandbox, uint16_t number, struct mayfly_error *error);
void port_end(struct port *port); /* is always safe */

unsigned ports_in_use(void);

#endif
