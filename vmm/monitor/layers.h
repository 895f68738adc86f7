/* The image's layers, side by side and read-only in the guest's physical addresses. */
#ifndef MONITOR_LAYERS_H
#define MONITOR_LAYERS_H

#include "ram.h"

/* These two are stored in snapshots. */
struct layer_sizes {
    uint64_t count;
    uint64_t sizes[MACHINE_LAYER_COUNT_MAX];
};

struct layer_pieces {
    uint64_t present[MACHINE_PIECE_COUNT / 64];
};

/* Maps the files from LINK_FD_LAYERS on. None of their pieces is present yet. */
void layers_init(uint32_t count);

/* Layers start at multiples of 2 MiB, unless layers_pack has put them a page apart, before any was added. */
bool layers_are_aligned(void);
void layers_pack(void);

const struct layer_sizes *layers_sizes(void);
guest_address layers_address(uint32_t layer);

/* Whether the image is large enough for its pieces to be added only as the guest reaches them. */
bool layers_are_large(void);

/* Makes these pieces present as far as the image has them, or all if `wanted` is NULL. */
void layers_add(const struct layer_pieces *wanted);

/* Makes a piece present, and its neighbours in the same aligned `span`. False if there is no such piece. */
bool layers_reach(uint32_t piece, uint32_t span);

/*
 * After layers_seal, a guest cannot tell which pieces earlier jobs have reached: layers_withdraw makes them
 * inaccessible again, though their slots stay.
 */
void layers_seal(void);
void layers_withdraw(void);

/* The pieces that are present, or NULL if all are. */
const struct layer_pieces *layers_present(void);

/*
 * Ends the monitor with a fault if a layer's file has been cut short, so that the guest is not blamed for
 * touching it. A VM whose layers are sealed must not run again afterwards.
 */
void layers_check_files(void);

#endif
