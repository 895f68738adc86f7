/*
 * The machine that the VMM presents and the guest kernel runs on: its memory map, how it boots, and the few
 * calls that a guest can make. Saved sandboxes hold their own kernel, so a released version of this contract
 * never changes: add to it, or raise MACHINE_VERSION and keep serving the old one.
 *
 * Assembly files and the linker script include this header too.
 */
#ifndef MAYFLY_ABI_MACHINE_H
#define MAYFLY_ABI_MACHINE_H

#define MACHINE_MAGIC 0x594c4659414d /* "MAYFLY" */
#define MACHINE_VERSION 1

#define MACHINE_PAGE_SIZE 0x1000
#define MACHINE_CHUNK_SIZE 0x200000 /* RAM is granted in these units */

/*
 * Guest-physical addresses, all of which fit in 36 bits. RAM is one range from 0 to machine_page.ram_bytes,
 * and is zero when granted. A template is the saved state of a freshly started image, from which jobs start.
 * The RAM that had been granted when it was taken is called "base" RAM, and the rest is "growth".
 */
#define MACHINE_BOOT_PML4 0x1000 /* the host builds these three tables, then they are the guest's */
#define MACHINE_BOOT_PDPT 0x2000
#define MACHINE_BOOT_PD 0x3000
#define MACHINE_SHARED_PAGE 0x4000 /* struct machine_page */
#define MACHINE_KERNEL 0x10000     /* the flat kernel file, which starts with struct machine_boot_header */
#define MACHINE_BOOT_RAM 0x400000  /* granted at boot; holds the kernel and its zeroed data */
#define MACHINE_BASE_MAX 0x80000000
#define MACHINE_RAM_MAX 0x800000000
#define MACHINE_LAYERS 0x800000000 /* the image's layers, read-only, each aligned to a page or more */
#define MACHINE_LAYERS_MAX 0x400000000
#define MACHINE_DISK 0xc00000000 /* the job's disk, if it has one: memory that the host keeps in a file */
#define MACHINE_DISK_MAX 0x3c0000000
#define MACHINE_VSOCK 0xfc0000000    /* virtio-mmio registers */
#define MACHINE_RESERVED 0xfe0000000 /* from here up is the VMM's own */
#define MACHINE_LAYER_COUNT_MAX 16

/*
 * The host pays for each VM in proportion to the addresses that it can use. So the layers of a large image
 * are cut into pieces, counted from MACHINE_LAYERS, and a piece is present only once the guest has asked for
 * it with REACH. To touch any other is a forbidden access.
 */
#define MACHINE_PIECE_SIZE 0x400000
#define MACHINE_PIECE_COUNT (MACHINE_LAYERS_MAX / MACHINE_PIECE_SIZE)

/*
 * The disk is one range of machine_page.disk_bytes from MACHINE_DISK, and is zero when granted. It starts
 * with its map, which the guest writes: a bitmap, lowest bit first, of its pages that are in use. A snapshot
 * keeps only those pages. After a restore the others are zero, and the grant may have shrunk to what is in
 * use.
 */

/* The boot tables map the first GiB here in 2 MiB pages: user, writable, accessed and dirty. */
#define MACHINE_DIRECT_MAP 0x7f0000000000

/*
 * The host starts the vCPU at `entry` in 64-bit mode, in ring 3, with IOPL 3 and interrupts on. GDTR, IDTR,
 * TR, STAR, LSTAR and SFMASK (TF, DF, NT and AC, but not IF) are loaded from the boot header; EFER has SCE
 * and NXE; CR0 has WP and NE; CR4 has FSGSBASE, OSFXSR, OSXMMEXCPT and OSXSAVE, and neither SMEP nor SMAP;
 * XCR0 has what the CPU offers of MACHINE_XSAVE_MASK. The guest needs no MSR. The selectors equal Linux's
 * because PVM runs ring 3 on the host's descriptor table.
 */
#define MACHINE_RING0_CODE 0x10
#define MACHINE_RING0_DATA 0x18
#define MACHINE_RING3_DATA 0x2b
#define MACHINE_RING3_CODE 0x33
#define MACHINE_TSS 0x40
#define MACHINE_GDT_SIZE 0x50
#define MACHINE_TSS_SIZE 0x68
#define MACHINE_XSAVE_MASK 0xe7

/* The vector of the one interrupt, for the timer and the vsock device alike. It is the IDT's last entry. */
#define MACHINE_INTERRUPT_VECTOR 32

/*
 * A running guest is stopped this often, at a "tick". The host then drains the vsock queue, and may
 * interrupt.
 */
#define MACHINE_TICK_US 10000
#define MACHINE_ABSENT_AGE_US 250 /* see machine_page.absent_ns */

/*
 * Calls: `outl %eax, $port`, with the argument in eax. The host serves both vsock queues at every exit, so a
 * driver that is about to make a call need not notify as well. A driver that waits for its transmit buffers
 * must idle with a deadline, since the host does not wake a guest that has none just to return them.
 */
#define MACHINE_CALL_IDLE 0xa0   /* sleep until an interrupt is pending or eax µs pass; injects nothing */
#define MACHINE_CALL_TIMER 0xa4  /* interrupt once after eax µs; replaces the last, and IDLE cancels it */
#define MACHINE_CALL_GROW 0xa8   /* ask for ram_bytes to be eax chunks; the host grants up to the limit */
#define MACHINE_CALL_PARK 0xac   /* a snapshot may be taken here, and every restore and reset returns here */
#define MACHINE_CALL_FINISH 0xb0 /* the job is over; does not return */
#define MACHINE_CALL_PANIC 0xb4  /* the kernel is broken, and panic_text says why; does not return */
#define MACHINE_CALL_REACH 0xb8  /* make piece number eax of the layers present */
#define MACHINE_CALL_EXTEND 0xbc /* ask for disk_bytes to be at least eax chunks; the host may refuse */
#define MACHINE_FOREVER 0xffffffff

/*
 * The guest connects once, at boot, to this vsock port of the host (CID 2). The stream carries protocol.h.
 * The guest may lengthen a packet that it has published. So when the host returns a packet of data, the used
 * ring's length is that of the payload which it took.
 */
#define MACHINE_GUEST_CID 3
#define MACHINE_CONTROL_PORT 1024

#ifndef __ASSEMBLER__
#include <stdint.h>

/* Addresses are virtual, inside the direct map. */
struct machine_boot_header {
    uint64_t magic;
    uint64_t version;
    uint64_t entry;
    uint64_t syscall_entry;
    uint64_t gdt;
    uint64_t idt;
    uint64_t tss;
};

struct machine_layer {
    uint64_t address; /* guest-physical */
    uint64_t size;
};

/* The guest can write all of this page, so the host keeps its own copy of whatever it relies on. */
struct machine_page {
    /* Written by the host before every entry. */
    uint64_t realtime_ns;
    uint64_t monotonic_ns; /* the host's; only differences within one generation mean anything */

    /* Written by the host at boot and whenever a job or a restored sandbox begins. */
    uint64_t generation; /* differs from the value that the page held before */
    uint64_t tsc_khz;
    uint64_t ram_limit_bytes; /* what ram_bytes may reach: the base plus the job's memory limit */
    uint8_t entropy[32];

    uint64_t ram_bytes; /* written by the host at boot and by GROW */

    /*
     * The host sets this when the timer expires, when the device has used a receive buffer, or at a tick if
     * `wants_ticks` is set. The guest clears it. The host injects the interrupt when it sets this, and again
     * at each tick that finds it still set. A guest that is in IDLE or PARK gets no injection: its call just
     * returns.
     */
    uint32_t interrupt_pending;
    uint32_t wants_ticks;

    /*
     * Written by the guest, and read only when a template is taken: the guest-physical address of a bitmap,
     * lowest bit first, of the base pages that are page tables. A wrong one harms only this template's jobs.
     */
    uint64_t page_table_bitmap;

    /* Written by the host at boot; bottom layer first. */
    uint64_t layer_count;
    struct machine_layer layers[MACHINE_LAYER_COUNT_MAX];

    char panic_text[256];

    /*
     * Written by the guest before IDLE: nonzero if it is waiting for input from the host, or for room for its
     * output. That wait is not charged as wall time for as long as the host finds itself to be behind.
     */
    uint64_t awaits_host;

    /*
     * Written by the host before every entry: how much of this generation's time the guest has spent off the
     * CPU, whether idle or waiting for a core. It is then at most MACHINE_ABSENT_AGE_US out of date.
     */
    uint64_t absent_ns;

    /* Written by the host whenever a job or a restored sandbox begins; the second by EXTEND as well. */
    uint64_t disk_limit_bytes; /* what disk_bytes may reach; 0 if there is no disk */
    uint64_t disk_bytes;

    /* Written by the host at boot and by REACH: a bitmap, lowest bit first, of pieces that are present. */
    uint64_t present_pieces[MACHINE_PIECE_COUNT / 64];
};
#endif

#endif
