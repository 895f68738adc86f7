/* The puppet's boot, and its loop of orders. */
#include "puppet.h"

#define TRAP_INVALID_OPCODE 6
#define TRAP_PAGE_FAULT 14

static void set_gate(unsigned vector, void (*handler)(void))
{
    uint64_t address = (uintptr_t)handler, interrupt_gate = 0x8e;
    idt[2 * vector] =
        (address & 0xffff) | MACHINE_RING0_CODE << 16 | interrupt_gate << 40 | (address >> 16) << 48;
    idt[2 * vector + 1] = address >> 32;
}

static void boot(void)
{
    for (unsigned vector = 0; vector < MACHINE_INTERRUPT_VECTOR; vector++)
        set_gate(vector, on_other);
    set_gate(TRAP_INVALID_OPCODE, on_invalid_opcode);
    set_gate(TRAP_PAGE_FAULT, on_page_fault);
    set_gate(MACHINE_INTERRUPT_VECTOR, on_interrupt);

    *(volatile uint64_t *)direct(PUPPET_DEVICE_TABLE) = MACHINE_VSOCK | 0xe7;
    ((volatile uint64_t *)direct(MACHINE_BOOT_PDPT))[MACHINE_VSOCK >> 30] = PUPPET_DEVICE_TABLE | 0x27;
    stream_connect();
}

static void send_word(uint64_t word)
{
    stream_write(&word, sizeof(word));
}

static void fill(uint8_t *bytes, uint64_t size, uint8_t value)
{
    __asm__ volatile("rep stosb" : "+D"(bytes), "+c"(size) : "a"(value) : "memory");
}

static uint64_t hash(const uint64_t *words, uint64_t size)
{
    uint64_t sum = 0;
    for (uint64_t i = 0; i < size / sizeof(*words); i++)
        sum = (sum ^ sum >> 29 ^ words[i]) * 0x9e3779b97f4a7c15 + 1;
    return sum;
}

static void flood(uint64_t size)
{
    static uint8_t pattern[0x8000];
    for (size_t i = 0; i < sizeof(pattern); i++)
        pattern[i] = i;
    for (uint64_t done = 0; done < size; done += sizeof(pattern))
        stream_write(pattern, size - done < sizeof(pattern) ? size - done : sizeof(pattern));
}

static void dump(void)
{
    static _Alignas(64) uint8_t registers[PUPPET_DUMP_SIZE];
    fill(registers, sizeof(registers), 0);
    dump_registers(registers);
    stream_write(registers, sizeof(registers));
}

/* An invalid instruction is taken for a call of in_ring0, whose first argument is in %rdi. */
static uint32_t swap_pkru(uint32_t rights)
{
    uint32_t old;
    __asm__ volatile("rdpkru" : "=a"(old) : "c"(0), "D"(PUPPET_HALT) : "edx");
    __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
    return old;
}

static void obey(uint64_t order, uint64_t a, uint64_t b, uint64_t c)
{
    switch (order) {
    case PUPPET_READ:
        return stream_write((void *)a, b);
    case PUPPET_WRITE:
        return stream_read((void *)a, b);
    case PUPPET_FILL:
        return fill((void *)a, b, c);
    case PUPPET_HASH:
        return send_word(hash((void *)a, b));
    case PUPPET_PROBE:
        return send_word(probe(a));
    case PUPPET_LOAD32:
        return send_word(*(volatile uint32_t *)a);
    case PUPPET_STORE32:
        *(volatile uint32_t *)a = b;
        return;
    case PUPPET_OUT:
        return port_write(a, b);
    case PUPPET_IN:
        __asm__ volatile("inl %w0, %%eax" : : "d"(a) : "eax");
        return;
    case PUPPET_SPIN:
        while (*(volatile uint64_t *)direct(PUPPET_INTERRUPTS) < a)
            continue;
        return;
    case PUPPET_FLOOD:
        return flood(a);
    case PUPPET_EXITS:
        for (;;)
            port_write(MACHINE_CALL_IDLE, 0);
    case PUPPET_PUBLISH:
        return stream_publish(a, b);
    case PUPPET_RECEIVE:
        return stream_redirect(a);
    case PUPPET_RING0:
        return in_ring0(a, b, c);
    case PUPPET_SCRAMBLE:
        return scramble_registers(a, b);
    case PUPPET_DUMP:
        return dump();
    case PUPPET_XRSTOR:
        __asm__ volatile("xrstor64 (%0)" : : "r"(a), "a"(b), "d"(0) : "memory");
        return;
    case PUPPET_PKRU:
        return send_word(swap_pkru(a));
    default:
        port_write(MACHINE_CALL_PANIC, 0);
    }
}

void puppet_main(void)
{
    boot();
    for (;;) {
        uint64_t order[4];
        stream_read(order, sizeof(order));
        obey(order[0], order[1], order[2], order[3]);
    }
}
