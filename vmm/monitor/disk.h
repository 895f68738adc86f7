/* The guest's disk: memory that is kept in a sparse file with no name. machine.h says how it is used. */
#ifndef MONITOR_DISK_H
#define MONITOR_DISK_H

#include "ram.h"

struct disk {
    uint8_t *host;
    uint64_t limit; /* the quota; 0 if the VM has no disk */
    uint64_t size;  /* what is granted now */
};

extern struct disk disk;

/* Maps the empty file LINK_FD_DISK, which must stay open. Call it before the jail is sealed. */
void disk_init(uint64_t limit);

/*
 * Grants at least `size` bytes, or all that the quota allows if that is less. False, with errno set and
 * nothing granted, if the host has no room for that.
 */
bool disk_grant(uint64_t size);

/* Ends the monitor because a page of the disk could not be had. */
_Noreturn void disk_fail(void);

#endif
