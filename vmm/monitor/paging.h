/*
 * Flags for the few page tables that the host builds. Accessed and Dirty are set in advance, so KVM never has
 * to write to these tables.
 */
#ifndef MONITOR_PAGING_H
#define MONITOR_PAGING_H

#define PAGING_ENTRIES 512
#define PAGING_TABLE 0x27 /* present, writable, user, accessed */
#define PAGING_CHUNK 0xe7 /* the same, and also dirty and a 2 MiB page */

#endif
