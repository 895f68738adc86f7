/*
 * The server's side of a running sandbox's proxy. The process is started when a connection waits for it, so a
 * sandbox that makes none has none. Its questions are answered on the event loop.
 */
#ifndef SERVICE_SECRETS_PROXY_H
#define SERVICE_SECRETS_PROXY_H

#include "common/buffer.h"
#include "service/runtime/owner.h"

struct proxy *proxy_open(const struct owner *owner, struct mayfly_error *error);
void proxy_close(struct proxy *proxy); /* after its VM is released; takes NULL */

/* For the VM's allowlist. */
struct mayfly_network_diverter proxy_diverter(struct proxy *proxy);

/* Not while a thread has the VM. */
void proxy_set_rules(struct proxy *proxy, const char *header_rules);

/* The first is kept. Until there is one, connections are reset. */
void proxy_set_authority(struct proxy *proxy, const char *pem);

/* Appends what `mayfly-proxy COMMAND` prints. It sleeps. */
bool proxy_print(struct buffer *text, const char *command, struct mayfly_error *error);

#endif
