/*
 * The point is kept in this process. All the RAM that the guest has becomes base RAM, whose writes are
 * logged, and the monitor copies the pages that are neither the template's nor zeros.
 *
 * Any page may be a page table. So the stub writes, from inside the VM, every page that the host changes:
 * each base page that it restores or that the device wrote, and all the growth. KVM thus sees every change to
 * the guest's memory as a write by the guest, and keeps its shadows as true as it must for any guest.
 */
#include "point.h"

#include "reset.h"
#include "snapshot.h"
#include "stub.h"
#include "vm.h"

/* A written page stays writable, as in hot_set.c, until this many jobs in a row have left it as it was. */
#define UNCHANGED_JOBS_MAX 32

static struct {
    const struct snapshot *template; /* NULL until the point is taken */
    struct link_usage usage;
    uint8_t *copies;
    uint32_t *copy_numbers; /* for each page: its place in `copies`, or 0, where there is a page of zeros */
    uint8_t *unchanged_jobs;
    uint64_t *cold;
    struct snapshot *machine;
} point;

/* The runs of pages that the stub is to write. */
struct sweep {
    uint32_t runs[STUB_TABLES_MAX];
    uint64_t run_count;
    uint64_t first, end; /* of the run that may still grow */
    bool clears;
};

bool point_is_taken(void)
{
    return point.template;
}

struct link_usage point_usage(void)
{
    return point.usage;
}

bool point_can_return(void)
{
    return vm.ram.size <= MACHINE_BASE_MAX && stub_is_intact();
}

bool point_is_worthwhile(const struct link_point *terms, struct link_usage used)
{
    uint64_t growth = vm.ram.size - vm.ram.base_size;
    return !point_is_taken() && growth <= LINK_POINT_GROWTH_MAX &&
           used.cpu_ns >= terms->cpu_ns + (growth >> 20) * terms->cpu_ns_per_mib && point_can_return();
}

static uint8_t *page_in_ram(uint64_t page)
{
    return vm.ram.host + page * MACHINE_PAGE_SIZE;
}

static const uint8_t *original_of(uint64_t page)
{
    uint64_t offset = page * MACHINE_PAGE_SIZE;
    if (point.copy_numbers[page] || offset >= point.template->base_size)
        return point.copies + (uint64_t)point.copy_numbers[page] * MACHINE_PAGE_SIZE;
    return (const uint8_t *)point.template + snapshot_pages_offset(point.template) + offset;
}

static bool is_changed(uint64_t page)
{
    return memcmp(page_in_ram(page), original_of(page), MACHINE_PAGE_SIZE) != 0;
}

const char *point_take(const struct snapshot *template, struct link_usage used)
{
    point.machine = memory_allocate(sizeof(*point.machine));
    const char *problem = snapshot_save_machine(point.machine);
    if (problem)
        return problem;

    uint64_t page_count = vm.ram.size / MACHINE_PAGE_SIZE, base_count = vm.ram.base_size / MACHINE_PAGE_SIZE;
    point.template = template;
    point.usage = used;
    point.copies = memory_for_copies();
    point.copy_numbers = memory_allocate(page_count * sizeof(*point.copy_numbers));
    point.unchanged_jobs = memory_allocate(page_count);
    point.cold = memory_allocate(ram_bitmap_words(vm.ram.size) * sizeof(*point.cold));

    const uint64_t *written = memory_written();
    for (uint64_t page = 0, count = 0; page < page_count; page++) {
        if ((page < base_count && !ram_bitmap_has(written, page)) || !is_changed(page))
            continue;
        point.copy_numbers[page] = ++count;
        memcpy(point.copies + count * MACHINE_PAGE_SIZE, page_in_ram(page), MACHINE_PAGE_SIZE);
    }
    layers_seal();
    memory_widen_base(); /* so no shadow from before the point outlives it */
    return NULL;
}

static void run_stub(struct sweep *sweep)
{
    stub_refresh_tables(&point.machine->vcpu, sweep->runs, sweep->run_count);
    sweep->run_count = 0;
}

static void end_run(struct sweep *sweep)
{
    if (sweep->run_count == STUB_TABLES_MAX)
        run_stub(sweep);
    if (sweep->end > sweep->first)
        sweep->runs[sweep->run_count++] = stub_run(sweep->first, sweep->end - sweep->first, sweep->clears);
}

static void sweep_page(struct sweep *sweep, uint64_t page, bool clears)
{
    if (page != sweep->end || clears != sweep->clears || page - sweep->first == STUB_RUN_MAX) {
        end_run(sweep);
        sweep->first = page;
        sweep->clears = clears;
    }
    sweep->end = page + 1;
}

void point_return(const uint64_t *written)
{
    struct sweep sweep = {0};
    uint64_t base_count = vm.ram.base_size / MACHINE_PAGE_SIZE;
    bool any_cold = false;
    reset_machine(point.machine);

    for (uint64_t page = 0; (page = ram_bitmap_next(written, page, base_count)) < base_count; page++) {
        bool changed = is_changed(page);
        if (changed)
            memcpy(page_in_ram(page), original_of(page), MACHINE_PAGE_SIZE);
        if (changed || ram_bitmap_has(vm.ram.by_device, page))
            sweep_page(&sweep, page, false);
        point.unchanged_jobs[page] = changed ? 0 : (point.unchanged_jobs[page] + 1) % UNCHANGED_JOBS_MAX;
        if (!changed && !point.unchanged_jobs[page]) {
            ram_bitmap_add(point.cold, page);
            any_cold = true;
        }
    }
    for (uint64_t page = base_count; page < vm.ram.size / MACHINE_PAGE_SIZE; page++)
        sweep_page(&sweep, page, true);

    /* The stub runs even if no page needs it, because its change of CR3 flushes the TLB. */
    if (!sweep.end)
        sweep_page(&sweep, MACHINE_SHARED_PAGE / MACHINE_PAGE_SIZE, false);
    end_run(&sweep);
    run_stub(&sweep);
    vcpu_load_core(&point.machine->vcpu);
    memory_withdraw();
    layers_withdraw();

    if (any_cold) {
        memory_forget(point.cold);
        memset(point.cold, 0, ram_bitmap_words(vm.ram.base_size) * sizeof(*point.cold));
    }
}
