/*
 * While two keys want the cores, sandboxes that keep a core busy take turns within their key's share, as long
 * jobs do. The others are held, which is charged to none of a cell's limits.
 */
#ifndef SERVICE_SANDBOXES_GOVERNOR_H
#define SERVICE_SANDBOXES_GOVERNOR_H

#include "service/sandboxes/sandbox.h"

/* For a server that may have several keys. */
void governor_start(void);

/* Lets a sandbox that is held run until the next tick. */
void governor_release(struct sandbox *sandbox);

/* Lets the sandbox run for a few ticks, since the server has asked something of it and is timing the answer.
 */
void governor_excuse(struct sandbox *sandbox);

#endif
