/*
 * A reset restores memory first, and then the vCPU. Last it refreshes KVM's copies of the guest's page tables
 * (stub.h), which runs code in the VM and so needs the other two.
 */
#include "reset.h"

#include "hot_set.h"
#include "stub.h"
#include "vm.h"

/* Lists the template's page tables that were written, as far as they fit, and returns how many there are. */
static uint64_t find_written_tables(const struct snapshot *template, const uint64_t *written,
                                    uint32_t *tables)
{
    uint64_t count = 0;
    for (uint64_t word = 0; word < ram_bitmap_words(template->base_size); word++) {
        for (uint64_t bits = written[word] & template->table[word]; bits; bits &= bits - 1, count++) {
            if (count < STUB_TABLES_MAX)
                tables[count] = word * 64 + __builtin_ctzll(bits);
        }
    }
    return count;
}

bool reset_is_possible(const struct snapshot *template, const uint64_t *written)
{
    uint32_t tables[STUB_TABLES_MAX];
    return find_written_tables(template, written, tables) <= STUB_TABLES_MAX && stub_is_intact();
}

void reset_machine(const struct snapshot *state)
{
    vm_load_device(&state->vsock);
    vcpu_clear_selectors();
    vcpu_load_vectors(&state->vcpu);
    vcpu_load_msrs(&state->vcpu);
    vcpu_load_debug(&state->vcpu);
}

void reset_vm(const struct snapshot *template, const uint64_t *written)
{
    memory_shrink();
    const uint64_t *cold = hot_set_restore(template, written);
    reset_machine(template);

    uint32_t tables[STUB_TABLES_MAX];
    uint64_t table_count = find_written_tables(template, written, tables);
    if (table_count)
        stub_refresh_tables(&template->vcpu, tables, table_count);
    vcpu_load_core(&template->vcpu);

    /* This comes last, because refreshing a page table counts as writing it. */
    if (cold)
        memory_forget(cold);
}
