/*
 * Without nested paging, KVM keeps shadow copies of the guest's page tables, and updates them only when the
 * guest writes. So after the host has restored a table, a stub runs in the VM and writes every entry over
 * itself. The stub can trust nothing that the last job could reach: its code, its own page tables and its
 * list are in a read-only slot. With nested paging, the change of CR3 is what flushes the TLB.
 */
#include "shadow.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "kick.h"
#include "memory.h"
#include "paging.h"
#include "peer.h"
#include "vm.h"

#define GIBIBYTE (1ull << 30)
#define STUB_VIRTUAL MACHINE_BASE_MAX /* below it, base RAM is mapped at its physical addresses */

extern const uint8_t shadow_stub[], shadow_stub_end[];

struct stub_memory {
    uint64_t top_table[PAGING_ENTRIES];
    uint64_t gibibyte_table[PAGING_ENTRIES];
    uint64_t chunk_tables[STUB_VIRTUAL / GIBIBYTE + 1][PAGING_ENTRIES];
    uint32_t list[SHADOW_TABLES_MAX];
    uint8_t tss[MACHINE_TSS_SIZE]; /* PVM forgets IOPL and looks here, where zeros allow the low ports */
    uint8_t code[MACHINE_PAGE_SIZE - SHADOW_TABLES_MAX * sizeof(uint32_t) - MACHINE_TSS_SIZE];
};

static struct stub_memory *stub;

static guest_address physical(const void *part)
{
    return MACHINE_RESERVED + ((const uint8_t *)part - (const uint8_t *)stub);
}

static uint64_t virtual(const void *part)
{
    return physical(part) - MACHINE_RESERVED + STUB_VIRTUAL;
}

static void map_chunk(uint64_t virtual_address, guest_address address)
{
    uint64_t *table = stub->chunk_tables[virtual_address / GIBIBYTE];
    stub->gibibyte_table[virtual_address / GIBIBYTE] = physical(table) | PAGING_TABLE;
    table[virtual_address % GIBIBYTE / MACHINE_CHUNK_SIZE] = address | PAGING_CHUNK;
}

static void install_stub(void)
{
    stub = memory_allocate(sizeof(*stub));
    stub->top_table[0] = physical(stub->gibibyte_table) | PAGING_TABLE;
    for (guest_address address = 0; address < vm.ram.base_size; address += MACHINE_CHUNK_SIZE)
        map_chunk(address, address);
    map_chunk(STUB_VIRTUAL, MACHINE_RESERVED);
    memcpy(stub->code, shadow_stub, (uintptr_t)shadow_stub_end - (uintptr_t)shadow_stub);
    memory_add_read_only(MACHINE_RESERVED, stub, sizeof(*stub));
}

void shadow_refresh(const struct vcpu_state *state, const uint32_t *tables, uint64_t count)
{
    if (!stub)
        install_stub();
    memcpy(stub->list, tables, count * sizeof(*tables));

    vcpu_load_core(state);
    vm.run->s.regs.sregs.cr3 = physical(stub->top_table);
    vm.run->s.regs.sregs.tr.base = virtual(stub->tss);
    vm.run->s.regs.regs = (struct kvm_regs){
        .rip = virtual(stub->code),
        .rsi = virtual(stub->list),
        .rcx = count,
        .rflags = VCPU_RFLAGS_START,
    };
    int result;
    do {
        kick_clear();
        result = ioctl(vm.vcpu_fd, KVM_RUN, 0);
    } while (result < 0 && errno == EINTR);
    peer_must(result, "refresh the VM's page tables");
    if (vm.run->exit_reason != KVM_EXIT_IO || vm.run->io.port != MACHINE_CALL_FINISH || !vcpu_settle())
        peer_fault("cannot refresh the VM's page tables: exit %u", vm.run->exit_reason);

    memset(stub->list, 0, count * sizeof(*tables)); /* the next job can read it */
}
