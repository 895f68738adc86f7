/*
 * The guest's physical address space, and the host's mappings behind it.
 *
 * - A slot is a range of the monitor's memory that KVM shows to the guest at some physical address.
 * - Base RAM is the RAM that the template holds.
 * - Growth is the RAM that a job is granted beyond the base. It is granted in chunks of 2 MiB.
 */
#ifndef MONITOR_MEMORY_H
#define MONITOR_MEMORY_H

#include "ram.h"

/* A whole file, mapped read-only. */
struct memory_file {
    const uint8_t *data;
    uint64_t size;
};

uint64_t memory_file_size(int fd);
struct memory_file memory_map_file(int fd);

/* A private mapping of a file, or of zeros if `fd` is -1. It replaces what is at `address`, if that is given.
 */
uint8_t *memory_map(void *address, uint64_t size, int protection, int fd, uint64_t offset);

/* Inaccessible addresses that are aligned for huge pages. */
uint8_t *memory_reserve(uint64_t size);

/* Zeroed memory for the monitor's own use, which costs nothing until it is touched and is never freed. */
void *memory_allocate(uint64_t size);

/* Reserves addresses for RAM, none of it granted. */
void memory_init(void);

/* Makes the first `size` bytes base RAM, in which writes are logged. The caller maps a template over it. */
void memory_set_base(uint64_t size);

/*
 * In place of that, for a VM that is never reset: makes base RAM a copy of `pages`, in huge pages and with no
 * log. That costs less than the faults of a job that writes a tenth of it. Every page then counts as written.
 */
void memory_copy_base(const uint8_t *pages, uint64_t size);
#define MEMORY_COPIED_BASE_MAX (384 << 20) /* a cgroup allows little more beside the job's own memory */
bool memory_base_is_copy(void);

/* Maps part of a file, privately, over RAM. */
void memory_overlay(guest_address address, uint64_t size, int fd, uint64_t offset);

/* Grants RAM up to `size`, a whole number of chunks. */
void memory_grow(uint64_t size);

/*
 * KVM limits its shadows by the size of the slots, and drops the oldest, however busy. This allows as many as
 * slots of `size` bytes would, so that a guest need not grow to its limit to have them.
 */
void memory_allow_shadows(uint64_t size);

/*
 * Cuts the slots of a VM that has never been reset back to the RAM that is granted. Returns false if they
 * already end there.
 */
bool memory_trim(void);

/*
 * Makes all the RAM that is granted base RAM, with no page written. KVM forgets every mapping that it had of
 * that RAM, and every copy of a page table there. This can be done once, in a VM that has never been trimmed.
 */
void memory_widen_base(void);

/* Room for a copy of as much as base RAM can be, in huge pages. */
uint8_t *memory_for_copies(void);

/* Takes back all growth, which must be zeros already, but keeps its pages for the next grant. */
void memory_withdraw(void);

/* Takes back all growth and discards its contents. */
void memory_shrink(void);

/* Shows the guest some of the monitor's own memory, with KVM_MEM_* flags, and returns the slot's number. */
uint32_t memory_add(guest_address address, const void *host, uint64_t size, uint32_t flags);

/*
 * Returns a bitmap of the base pages that the guest or the host has written, apart from those that
 * memory_forget has since removed. The next call overwrites the bitmap.
 */
const uint64_t *memory_written(void);

/* Removes pages from that set, so that the next write to each is seen. */
void memory_forget(const uint64_t *pages);

#endif
