/*
 * The puppet: a bare guest that does whatever it is told over its vsock stream, well behaved or not. An order
 * is four 64-bit words: one of the numbers below, then a, b and c. The tests read these definitions too.
 */
#ifndef TESTS_PUPPET_H
#define TESTS_PUPPET_H

#define PUPPET_READ 1      /* send the b bytes at address a */
#define PUPPET_WRITE 2     /* store the next b bytes of the stream at a */
#define PUPPET_FILL 3      /* set the b bytes at a to c */
#define PUPPET_HASH 4      /* send a 64-bit hash of the b bytes at a */
#define PUPPET_PROBE 5     /* send the word at a, or all ones if that faults */
#define PUPPET_LOAD32 6    /* send the 32 bits at a, as a word */
#define PUPPET_STORE32 7   /* store b at a */
#define PUPPET_OUT 8       /* write b to port a */
#define PUPPET_IN 9        /* read port a */
#define PUPPET_SPIN 10     /* until PUPPET_INTERRUPTS reaches a */
#define PUPPET_FLOOD 11    /* send a bytes, each the low byte of its position */
#define PUPPET_EXITS 12    /* exit to the host for ever */
#define PUPPET_PUBLISH 13  /* offer descriptor a on the transmit queue, advance its index by b, and notify */
#define PUPPET_RECEIVE 14  /* have the device write its next packet at physical address a */
#define PUPPET_RING0 15    /* do a, one of the following, in ring 0 with operands b and c */
#define PUPPET_SCRAMBLE 16 /* change every register within reach, by the seed a; those of AVX only if b */
#define PUPPET_DUMP 17     /* send them all: PUPPET_DUMP_SIZE bytes */
#define PUPPET_XRSTOR 18   /* load the parts b of the vector registers from the XSAVE area at a */
#define PUPPET_PKRU 19     /* send that register, and set it to a; halt if it is out of reach */

#define PUPPET_WRMSR 0
#define PUPPET_RDMSR 1
#define PUPPET_LOAD_CR3 2
#define PUPPET_HALT 3
#define PUPPET_TRIPLE_FAULT 4
#define PUPPET_SWAPGS 5
#define PUPPET_SCRAMBLE_SYSTEM 6
#define PUPPET_DUMP_SYSTEM 7
#define PUPPET_HANG 8      /* with interrupts off */
#define PUPPET_ADD_CR4 9   /* set the bits b */
#define PUPPET_ADD_XCR0 10 /* enable x87, SSE and the bits b */

#define PUPPET_DUMP_SIZE 0x1000

/* Physical addresses. */
#define PUPPET_DEVICE_TABLE 0x5000 /* the page directory that maps the device into the direct map */
#define PUPPET_INTERRUPTS 0x6000   /* a word that counts them */
#define PUPPET_RESETS 0x6008       /* and one that counts the vsock resets received */
#define PUPPET_RECEIVE_QUEUE 0x7000
#define PUPPET_TRANSMIT_QUEUE 0x8000 /* starts with descriptors; the puppet uses only the first */
#define PUPPET_FREE 0x100000         /* from here up, RAM is the test's */

#define PUPPET_QUEUE_SIZE 8
#define PUPPET_PORT 5000

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

#include "abi/machine.h"

static inline void *direct(uint64_t physical)
{
    return (void *)(MACHINE_DIRECT_MAP + physical);
}

static inline void port_write(uint16_t port, uint32_t value)
{
    __asm__ volatile("outl %0, %1" : : "a"(value), "d"(port) : "memory");
}

#pragma GCC visibility push(hidden) /* so that no address needs a table */

/* puppet.c */
void puppet_main(void);

/* stream.c */
void stream_connect(void);
void stream_read(void *bytes, size_t size);
void stream_write(const void *bytes, size_t size); /* publishes without an exit, where it can */
void stream_publish(uint16_t descriptor, uint16_t count);
void stream_redirect(uint64_t physical);

/* entry.S */
extern uint64_t gdt[], idt[];
extern uint32_t tss[];
void on_interrupt(void), on_invalid_opcode(void), on_page_fault(void), on_other(void);
uint64_t probe(uint64_t address);
void in_ring0(uint64_t action, uint64_t b, uint64_t c);
void scramble_registers(uint64_t seed, uint64_t with_avx);
void dump_registers(void *dump);

#pragma GCC visibility pop
#endif

#endif
