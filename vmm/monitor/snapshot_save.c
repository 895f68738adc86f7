/* The monitor can write no file, so a snapshot goes to the library in parts, without its pages of zeros. */
#include "clock.h"
#include "disk.h"
#include "peer.h"
#include "snapshot.h"
#include "stub.h"
#include "vm.h"

#define PART_MAX (LINK_PAYLOAD_MAX / 2)

static void send_bytes(uint64_t offset, const void *bytes, uint64_t size)
{
    for (uint64_t at = 0; at < size; at += PART_MAX) {
        uint64_t place = offset + at;
        peer_send(LINK_SNAPSHOT, &place, sizeof(place), (const uint8_t *)bytes + at,
                  size - at < PART_MAX ? size - at : PART_MAX);
    }
}

/* The last page is always sent, so that the file reaches its full size. */
static void send_pages(uint64_t offset, const uint8_t *pages, uint64_t size)
{
    uint64_t start = 0;
    for (uint64_t at = 0; at < size; at += MACHINE_PAGE_SIZE) {
        bool skip = at + MACHINE_PAGE_SIZE < size && ram_is_zero(pages + at, MACHINE_PAGE_SIZE);
        if (skip || at - start == PART_MAX) {
            send_bytes(offset + start, pages + start, at - start);
            start = skip ? at + MACHINE_PAGE_SIZE : at;
        }
    }
    send_bytes(offset + start, pages + start, size - start);
}

/* Sends a section that takes one page. */
static void send_section(uint64_t offset, enum snapshot_tag tag, const void *content, size_t size)
{
    struct {
        struct snapshot_section section;
        uint8_t content[MACHINE_PAGE_SIZE - sizeof(struct snapshot_section)];
    } whole = {{tag, sizeof(whole)}, {0}};
    memcpy(whole.content, content, size);
    send_bytes(offset, &whole, sizeof(whole));
}

/* The guest writes the map, so only the part of it that describes granted pages is looked at. */
static void describe_disk(struct snapshot_disk *saved)
{
    const uint64_t *map = (const uint64_t *)disk.host;
    saved->word_count = ram_bitmap_words(disk.size);
    while (saved->word_count && !map[saved->word_count - 1])
        saved->word_count--;
    saved->section.tag = SNAPSHOT_DISK;
    saved->section.size = saved->word_count ? snapshot_disk_size(map, saved->word_count) : 0;
}

static void send_disk(uint64_t offset, const struct snapshot_disk *saved)
{
    const uint64_t *map = (const uint64_t *)disk.host;
    uint64_t page_count = saved->word_count * 64;
    send_bytes(offset, saved, sizeof(*saved));
    send_bytes(offset + sizeof(*saved), map, saved->word_count * sizeof(*map));
    offset += snapshot_disk_pages_offset(saved->word_count);
    for (uint64_t first, end = 0; (first = ram_bitmap_next(map, end, page_count)) < page_count;) {
        for (end = first; end < page_count && ram_bitmap_has(map, end);)
            end++;
        send_pages(offset, disk.host + first * MACHINE_PAGE_SIZE, (end - first) * MACHINE_PAGE_SIZE);
        offset += (end - first) * MACHINE_PAGE_SIZE;
    }
}

static void send_snapshot(struct snapshot *header, const void *table, const struct snapshot_run *runs,
                          uint32_t run_count)
{
    uint64_t offset = snapshot_pages_offset(header);
    const struct layer_pieces *pieces = layers_present();
    struct snapshot_disk saved_disk;
    describe_disk(&saved_disk);
    uint64_t disk_offset = snapshot_sections_offset(header, runs) + (pieces ? MACHINE_PAGE_SIZE : 0);
    bool is_aligned = header->kind == SNAPSHOT_TEMPLATE && layers_are_aligned();
    uint64_t aligned_offset = disk_offset + saved_disk.section.size;
    header->size = aligned_offset + (is_aligned ? MACHINE_PAGE_SIZE : 0);

    send_bytes(0, header, sizeof(*header));
    send_bytes(sizeof(*header), table, snapshot_table_size(header));
    for (uint32_t i = 0; i < run_count; i++) {
        uint64_t size = (uint64_t)runs[i].page_count * MACHINE_PAGE_SIZE;
        send_pages(offset, vm.ram.host + (uint64_t)runs[i].first_page * MACHINE_PAGE_SIZE, size);
        offset += size;
    }
    if (pieces)
        send_section(offset, SNAPSHOT_PIECES, pieces, sizeof(*pieces));
    if (saved_disk.word_count)
        send_disk(disk_offset, &saved_disk);
    if (is_aligned)
        send_section(aligned_offset, SNAPSHOT_ALIGNED, "", 0);
    peer_send(LINK_SAVED, &header->size, sizeof(header->size), NULL, 0);
}

static const char *save_template(struct snapshot *header)
{
    header->kind = SNAPSHOT_TEMPLATE;
    header->template_id = clock_ns(CLOCK_REALTIME);
    header->base_size = vm.ram.size;
    if (header->base_size > MACHINE_BASE_MAX)
        return "the guest holds too much memory for a template";
    const void *page_tables =
        ram_for_reading(&vm.ram, vm_shared_page()->page_table_bitmap, snapshot_table_size(header));
    if (!page_tables)
        return "the guest's bitmap of page tables lies outside RAM";

    send_snapshot(header, page_tables, &(struct snapshot_run){0, vm.ram.size / MACHINE_PAGE_SIZE}, 1);
    return NULL;
}

/*
 * Covers the written base pages with runs, each of which may include gaps of up to `gap` unwritten pages.
 * Returns false if that takes too many runs.
 */
static bool find_runs(const uint64_t *written, uint64_t gap, struct snapshot_run *runs, uint32_t *count)
{
    uint64_t page_count = vm.ram.base_size / MACHINE_PAGE_SIZE, end = 0;
    *count = 0;
    for (uint64_t page; (page = ram_bitmap_next(written, end, page_count)) < page_count; end = page + 1) {
        if (!*count || page - end > gap) {
            if (*count == SNAPSHOT_RUNS_MAX - 1) /* the last run is kept for growth */
                return false;
            runs[(*count)++].first_page = page;
        }
        runs[*count - 1].page_count = page + 1 - runs[*count - 1].first_page;
    }
    return true;
}

/*
 * Adds runs for the chunks of growth that hold anything. The others are restored as fresh memory, whose huge
 * pages are far quicker to touch than a file's holes. The last run takes in what there are no runs left for.
 */
static void add_growth_runs(struct snapshot_run *runs, uint32_t *count)
{
    guest_address end = 0;
    for (guest_address chunk = vm.ram.base_size; chunk < vm.ram.size; chunk += MACHINE_CHUNK_SIZE) {
        if (ram_is_zero(vm.ram.host + chunk, MACHINE_CHUNK_SIZE))
            continue;
        if (!*count || (chunk != end && *count < SNAPSHOT_RUNS_MAX))
            runs[(*count)++].first_page = chunk / MACHINE_PAGE_SIZE;
        end = chunk + MACHINE_CHUNK_SIZE;
        runs[*count - 1].page_count = end / MACHINE_PAGE_SIZE - runs[*count - 1].first_page;
    }
}

static void save_delta(struct snapshot *header, const struct snapshot *template)
{
    header->kind = SNAPSHOT_DELTA;
    header->template_id = template->template_id;
    header->base_size = template->base_size;

    struct snapshot_run runs[SNAPSHOT_RUNS_MAX];
    const uint64_t *written = memory_written();
    for (uint64_t gap = 0; !find_runs(written, gap, runs, &header->run_count);)
        gap = 2 * gap + 1;
    add_growth_runs(runs, &header->run_count);
    send_snapshot(header, runs, runs, header->run_count);
}

static const char *save_vcpu(struct vcpu_state *state)
{
    vcpu_save(state);
    bool has_true_mxcsr = xsave_has_true_mxcsr(&state->xsave);
    xsave_make_explicit(&state->xsave);
    if (has_true_mxcsr)
        return NULL;

    if (!stub_is_intact())
        return "the guest wrote to the monitor's own memory";
    state->xsave.mxcsr = stub_read_mxcsr(state);
    vcpu_load_core(state);
    return vcpu_settle() ? NULL : "the guest parked with registers that KVM does not take back";
}

const char *snapshot_save_machine(struct snapshot *header)
{
    if (!vcpu_settle())
        return "the guest parked in the middle of an instruction";
    header->vsock = vm.vsock;
    vsock_forwarded(&header->vsock); /* the guest's bytes go out ahead of the next message */
    return save_vcpu(&header->vcpu);
}

const char *snapshot_save(const struct snapshot *template, const struct cpu_model *model)
{
    struct snapshot header = {
        .magic = SNAPSHOT_MAGIC,
        .version = SNAPSHOT_VERSION,
        .machine_version = MACHINE_VERSION,
        .ram_size = vm.ram.size,
        .layers = *layers_sizes(),
        .cpu = *model,
    };
    const char *problem = snapshot_save_machine(&header);
    if (problem)
        return problem;
    if (!template)
        return save_template(&header);
    save_delta(&header, template);
    return NULL;
}
