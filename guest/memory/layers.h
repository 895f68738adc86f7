/* The image's layers, which the host makes present piece by piece as the guest reaches them. */
#ifndef GUEST_MEMORY_LAYERS_H
#define GUEST_MEMORY_LAYERS_H

#include "memory/page.h"

/*
 * Returns a pointer to `size` bytes of a layer, which the caller has checked to lie inside it. No byte of a
 * layer may be read or mapped before a call has covered it. What was reached stays so. Never blocks or fails.
 */
const void *layers_reach(physical_t address, uint64_t size);

#endif
