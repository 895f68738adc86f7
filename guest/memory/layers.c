#include "memory/layers.h"

const void *layers_reach(physical_t address, uint64_t size)
{
    (void)size;
    return physical_pointer(address);
}
