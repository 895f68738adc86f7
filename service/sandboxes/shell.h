/* Turns the command that a client asks for into one that the guest can start. */
#ifndef SERVICE_SANDBOXES_SHELL_H
#define SERVICE_SANDBOXES_SHELL_H

#include "common/string_list.h"

#include <stdbool.h>

/* `arguments` owns its strings. The small images have bash, and a profile that leaves PATH alone. */
void shell_list_arguments(struct string_list *arguments, const struct string_list *asked,
                          bool is_small_image);

#endif
