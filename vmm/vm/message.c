#include "mayfly.h"

#include <string.h>

bool mayfly_message_is(const struct mayfly_message *message, const char *name)
{
    size_t size = strlen(name);
    return message->count && message->fields[0].size == size && !memcmp(message->fields[0].data, name, size);
}
