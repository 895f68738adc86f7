/* The window: a range of the kernel's addresses in which scattered pages appear side by side. */
#ifndef GUEST_MEMORY_WINDOW_H
#define GUEST_MEMORY_WINDOW_H

#include "lib/kernel.h"

/* Zeroed pages, or NULL. They have no one physical address, so a device cannot be given them. */
void *window_allocate(size_t count);
void window_free(void *memory);
bool window_contains(const void *memory);

#endif
