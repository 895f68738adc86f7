#include "service/runtime/node.h"

#include "common/bytes.h"
#include "common/hash.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define MARK "0de5"
#define NAME_DIGITS 8

static const char *own_name;
static char own_prefix[NODE_PREFIX_SIZE];

bool node_check_name(const char *name, struct mayfly_error *error)
{
    size_t size = 0;
    while (isalnum((unsigned char)name[size]) || (size && name[size] && strchr("-._", name[size])))
        size++;
    return (size && size < NODE_NAME_SIZE && !name[size]) ||
           mayfly_fail(
               error, MAYFLY_ERROR_INVALID,
               "a node's name is 1 to %d letters, digits, '-', '.' and '_', and starts with a letter or "
               "a digit; not '%.100s'",
               NODE_NAME_SIZE - 1, name);
}

void node_set_name(const char *name)
{
    own_name = name;
    node_write_prefix(name, own_prefix);
}

const char *node_name(void)
{
    return own_name;
}

void node_write_prefix(const char *name, char prefix[NODE_PREFIX_SIZE])
{
    char hash[SHA256_HEX_SIZE];
    sha256_hex(bytes_of_string(name), hash);
    snprintf(prefix, NODE_PREFIX_SIZE, "%.*s" MARK, NAME_DIGITS, hash);
}

void node_make_id(char id[TOKEN_SIZE])
{
    token_make(id);
    if (own_name)
        memcpy(id, own_prefix, NODE_PREFIX_SIZE - 1);
}

bool node_id_is_marked(const char *id)
{
    return token_is_well_formed(id) && strncmp(id + NAME_DIGITS, MARK, strlen(MARK)) == 0;
}

bool node_id_is_own(const char *id)
{
    return own_name && strncmp(id, own_prefix, NODE_PREFIX_SIZE - 1) == 0;
}

uint64_t node_weight(const char *name, const char *text)
{
    return hash64(text, strlen(text), hash64(name, strlen(name), 0));
}
