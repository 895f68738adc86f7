/*
 * This server's name in a group of nodes, and ids that say which node made them.
 *
 * An id is 32 hexadecimal digits. On a node, the first 8 are a hash of its name, the next 4 are a fixed mark,
 * and the rest are random. So it has the same form, and is stored in the same way, as that of a lone server.
 */
#ifndef SERVICE_RUNTIME_NODE_H
#define SERVICE_RUNTIME_NODE_H

#include "service/runtime/token.h"

#define NODE_NAME_SIZE 64   /* with the NUL */
#define NODE_PREFIX_SIZE 13 /* the same */

bool node_check_name(const char *name, struct mayfly_error *error);

/* The name must have been checked, and must last. */
void node_set_name(const char *name);
const char *node_name(void); /* NULL for a lone server */

/* How the ids of the node with that name start. */
void node_write_prefix(const char *name, char prefix[NODE_PREFIX_SIZE]);

void node_make_id(char id[TOKEN_SIZE]);

/* Whether the id names any node, and whether it names this one. */
bool node_id_is_marked(const char *id);
bool node_id_is_own(const char *id);

/* Of several nodes, the one with the greatest weight for a text is that text's home. All choose alike. */
uint64_t node_weight(const char *name, const char *text);

#endif
