/* There is no firmware and no real mode: the host builds the state in which the kernel starts. */
#include "boot.h"

#include <asm/processor-flags.h>
#include <string.h>

#include "layers.h"
#include "paging.h"
#include "peer.h"
#include "vcpu.h"
#include "vm.h"

#define GATE_SIZE 16
#define SYSRET_SELECTORS 0x23

static uint64_t *table(guest_address address)
{
    return ram_for_writing(&vm.ram, address, MACHINE_PAGE_SIZE);
}

static void map_first_gibibyte(void)
{
    table(MACHINE_BOOT_PML4)[MACHINE_DIRECT_MAP >> 39] = MACHINE_BOOT_PDPT | PAGING_TABLE;
    table(MACHINE_BOOT_PDPT)[0] = MACHINE_BOOT_PD | PAGING_TABLE;
    for (uint64_t i = 0; i < PAGING_ENTRIES; i++)
        table(MACHINE_BOOT_PD)[i] = i * MACHINE_CHUNK_SIZE | PAGING_CHUNK;
}

static void describe_layers(void)
{
    struct machine_page *page = vm_shared_page();
    page->layer_count = layers_sizes()->count;
    for (uint32_t i = 0; i < page->layer_count; i++)
        page->layers[i] = (struct machine_layer){layers_address(i), layers_sizes()->sizes[i]};
    if (!layers_are_large()) {
        layers_add(NULL);
        memset(page->present_pieces, 0xff, sizeof(page->present_pieces));
    }
}

static void set_system_registers(struct kvm_sregs *system, const struct machine_boot_header *header)
{
    vcpu_set_mode(system, MACHINE_BOOT_PML4, header->tss);
    system->gdt = (struct kvm_dtable){.base = header->gdt, .limit = MACHINE_GDT_SIZE - 1};
    system->idt =
        (struct kvm_dtable){.base = header->idt, .limit = (MACHINE_INTERRUPT_VECTOR + 1) * GATE_SIZE - 1};
}

void boot_load(struct memory_file kernel, const struct cpu_model *model)
{
    const struct machine_boot_header *header = (const void *)kernel.data;
    if (kernel.size < sizeof(*header) || header->magic != MACHINE_MAGIC)
        peer_fault("the kernel file is not a Mayfly kernel");
    if (header->version != MACHINE_VERSION)
        peer_fault("the kernel is for machine version %llu, not %d", (unsigned long long)header->version,
                   MACHINE_VERSION);

    memory_grow(MACHINE_BOOT_RAM);
    void *destination = ram_for_writing(&vm.ram, MACHINE_KERNEL, kernel.size);
    if (!destination)
        peer_fault("the kernel does not fit in the RAM that it boots with");
    memcpy(destination, kernel.data, kernel.size);
    map_first_gibibyte();
    describe_layers();

    struct vcpu_state state = {0};
    cpu_install(model);
    vcpu_save(&state);
    set_system_registers(&state.system, header);
    state.general = (struct kvm_regs){.rip = header->entry, .rflags = VCPU_RFLAGS_START};
    state.xcr0 = model->xsave_mask;
    state.msrs[VCPU_STAR] = (uint64_t)SYSRET_SELECTORS << 48 | (uint64_t)MACHINE_RING0_CODE << 32;
    state.msrs[VCPU_LSTAR] = header->syscall_entry;
    state.msrs[VCPU_SFMASK] = X86_EFLAGS_TF | X86_EFLAGS_DF | X86_EFLAGS_NT | X86_EFLAGS_AC;
    vcpu_load(&state);
}
