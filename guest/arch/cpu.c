/* The descriptor tables. The host has already pointed the processor at them; this fills them in. */
#include "arch/cpu.h"

struct gate {
    uint16_t offset_low, selector;
    uint8_t stack_index, type;
    uint16_t offset_middle;
    uint32_t offset_high, unused;
};

struct __attribute__((packed)) task_state {
    uint32_t unused;
    uint64_t ring_stacks[3], reserved, interrupt_stacks[2];
    uint8_t unused_too[26];
    uint8_t io_map[MACHINE_CALL_EXTEND / 8 + 1]; /* a set bit forbids a port */
    uint16_t io_map_offset;
};
_Static_assert(sizeof(struct task_state) == MACHINE_TSS_SIZE, "the TSS has a fixed size");

#define GATE_INTERRUPT 0x8e
#define GATE_FROM_RING3 0x60

extern char trap_stubs[], exception_stack_top[], interrupt_stack_top[];

/* The accessed bits are preset, so that the processor never writes here. */
uint64_t cpu_gdt[MACHINE_GDT_SIZE / 8] = {
    [MACHINE_RING0_CODE / 8] = 0x00af9b000000ffff,
    [MACHINE_RING0_DATA / 8] = 0x00cf93000000ffff,
    [MACHINE_RING3_DATA / 8] = 0x00cff3000000ffff,
    [MACHINE_RING3_CODE / 8] = 0x00affb000000ffff,
};
struct gate cpu_idt[MACHINE_INTERRUPT_VECTOR + 1];
struct task_state cpu_tss __attribute__((aligned(128)));

void cpu_start(void)
{
    cpu_tss.ring_stacks[0] = cpu_tss.interrupt_stacks[0] = (uintptr_t)exception_stack_top;
    cpu_tss.interrupt_stacks[1] = (uintptr_t)interrupt_stack_top;

    /*
     * Hardware lets ring 3 reach every port because IOPL is 3, but PVM looks only at the I/O bitmap. That
     * allows the host's ports, so that others give SIGSEGV as on Linux. It lies over the TSS's unused fields.
     */
    cpu_tss.io_map_offset = offsetof(struct task_state, io_map);
    memset(cpu_tss.io_map, 0xff, MACHINE_CALL_IDLE / 8);

    for (size_t vector = 0; vector < ARRAY_SIZE(cpu_idt); vector++) {
        uintptr_t stub = (uintptr_t)trap_stubs + vector * TRAP_STUB_SIZE;
        cpu_idt[vector] = (struct gate){
            .offset_low = stub,
            .offset_middle = stub >> 16,
            .offset_high = stub >> 32,
            .selector = MACHINE_RING0_CODE,
            .stack_index = vector == MACHINE_INTERRUPT_VECTOR ? 2 : 1,
            .type =
                GATE_INTERRUPT | (vector == TRAP_BREAKPOINT || vector == TRAP_OVERFLOW ? GATE_FROM_RING3 : 0),
        };
    }
}
