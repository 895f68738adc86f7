/* A small image has all its pieces from the start, so it never leaves the VM here. */
#include "memory/layers.h"

#include "arch/cpu.h"

const void *layers_reach(physical_t address, uint64_t size)
{
    uint64_t start = address - MACHINE_LAYERS;
    for (uint64_t piece = start / MACHINE_PIECE_SIZE; size && piece * MACHINE_PIECE_SIZE < start + size;
         piece++)
        if (!(machine->present_pieces[piece / 64] >> piece % 64 & 1))
            machine_call(MACHINE_CALL_REACH, piece);
    return physical_pointer(address);
}
