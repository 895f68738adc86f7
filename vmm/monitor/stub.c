/*
 * The stub can trust nothing that a guest could have changed, and that includes the template. So it runs in a
 * mode that is set here, with no IDT that could lead back into the guest's code, and it has its own page
 * tables, in a memory slot of its own. That slot cannot be read-only, because nested paging treats a walk of
 * a table as a write to it. Writes to it are logged instead, and a VM whose guest has written there is never
 * reset.
 */
#include "stub.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "kick.h"
#include "memory.h"
#include "paging.h"
#include "peer.h"
#include "vm.h"

#define GIBIBYTE (1ull << 30)
#define STUB_VIRTUAL MACHINE_BASE_MAX /* the stub's address; below it, RAM is mapped one to one */

extern const uint8_t stub_code[], stub_code_refresh_tables[], stub_code_read_mxcsr[], stub_code_end[];

struct stub_memory {
    uint64_t top_table[PAGING_ENTRIES];
    uint64_t gibibyte_table[PAGING_ENTRIES];
    uint64_t chunk_tables[STUB_VIRTUAL / GIBIBYTE + 1][PAGING_ENTRIES];
    uint32_t list[STUB_TABLES_MAX];
    /* PVM ignores IOPL and looks for an I/O bitmap here, where zeros allow the low ports. */
    uint8_t tss[MACHINE_TSS_SIZE];
    uint8_t code[MACHINE_PAGE_SIZE - STUB_TABLES_MAX * sizeof(uint32_t) - MACHINE_TSS_SIZE];
};

static struct stub_memory *stub;
static uint32_t stub_slot;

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
    for (guest_address address = 0; address < STUB_VIRTUAL; address += MACHINE_CHUNK_SIZE)
        map_chunk(address, address);
    map_chunk(STUB_VIRTUAL, MACHINE_RESERVED);
    memcpy(stub->code, stub_code, (uintptr_t)stub_code_end - (uintptr_t)stub_code);
    stub_slot = memory_add(MACHINE_RESERVED, stub, sizeof(*stub), KVM_MEM_LOG_DIRTY_PAGES);
}

static void forget_stub_writes(void)
{
    uint32_t page_count = sizeof(*stub) / MACHINE_PAGE_SIZE;
    uint64_t pages = (1ull << page_count) - 1;
    struct kvm_clear_dirty_log log = {.slot = stub_slot, .num_pages = page_count, .dirty_bitmap = &pages};
    peer_must(ioctl(vm.fd, KVM_CLEAR_DIRTY_LOG, &log), "clear the dirty log");
}

bool stub_is_intact(void)
{
    uint64_t pages = 0;
    struct kvm_dirty_log log = {.slot = stub_slot, .dirty_bitmap = &pages};
    if (stub)
        peer_must(ioctl(vm.fd, KVM_GET_DIRTY_LOG, &log), "read the dirty log");
    return !pages;
}

/* Runs one routine of stub_code.S on a list of words, and returns what it leaves in %eax. */
static uint32_t run(const struct vcpu_state *state, const uint8_t *routine, const uint32_t *list,
                    uint64_t count)
{
    if (!stub)
        install_stub();
    memcpy(stub->list, list, count * sizeof(*list));

    bool had_breakpoints = vcpu_lift_breakpoints(state);
    vcpu_load_core(state);
    vcpu_set_mode(&vm.run->s.regs.sregs, physical(stub->top_table), virtual(stub->tss));
    vm.run->s.regs.events = (struct kvm_vcpu_events){.flags = vm.run->s.regs.events.flags};
    vm.run->s.regs.regs = (struct kvm_regs){
        .rip = virtual(stub->code) + ((uintptr_t)routine - (uintptr_t)stub_code),
        .rsi = virtual(stub->list),
        .rcx = count,
        .rflags = VCPU_RFLAGS_START,
    };
    int result;
    do {
        kick_clear();
        result = ioctl(vm.vcpu_fd, KVM_RUN, 0);
    } while (result < 0 && errno == EINTR);
    peer_must(result, "run the monitor's own code in the VM");
    bool finished = vm.run->exit_reason == KVM_EXIT_IO && vm.run->io.port == MACHINE_CALL_FINISH;
    uint32_t answer = 0;
    if (finished)
        memcpy(&answer, (uint8_t *)vm.run + vm.run->io.data_offset, sizeof(answer));
    if (!finished || !vcpu_settle())
        peer_fault("cannot run the monitor's own code in the VM: exit %u", vm.run->exit_reason);

    memset(stub->list, 0, count * sizeof(*list)); /* the next job could read the list */
    forget_stub_writes();
    if (had_breakpoints)
        vcpu_load_debug(state);
    return answer;
}

void stub_refresh_tables(const struct vcpu_state *state, const uint32_t *tables, uint64_t count)
{
    run(state, stub_code_refresh_tables, tables, count);
}

uint32_t stub_read_mxcsr(const struct vcpu_state *state)
{
    return run(state, stub_code_read_mxcsr, &(uint32_t){0}, 1);
}
