/* Checks snapshot files. One may have been written by a monitor that its guest had taken over. */
#include "snapshot_format.h"

#define BAD_SIZES "its sizes do not add up"
#define OTHER_VERSION "it was written by another version of Mayfly"

_Static_assert(sizeof(struct snapshot_pieces) <= MACHINE_PAGE_SIZE, "a section of any size must hold it");

uint64_t snapshot_table_size(const struct snapshot *snapshot)
{
    if (snapshot->kind == SNAPSHOT_TEMPLATE)
        return ram_bitmap_words(snapshot->base_size) * sizeof(uint64_t);
    return snapshot->run_count * sizeof(struct snapshot_run);
}

uint64_t snapshot_pages_offset(const struct snapshot *snapshot)
{
    return ram_round_up(sizeof(*snapshot) + snapshot_table_size(snapshot), MACHINE_PAGE_SIZE);
}

uint64_t snapshot_sections_offset(const struct snapshot *snapshot, const struct snapshot_run *runs)
{
    uint64_t offset = snapshot_pages_offset(snapshot);
    if (snapshot->kind == SNAPSHOT_TEMPLATE)
        return offset + snapshot->base_size;
    for (uint32_t i = 0; i < snapshot->run_count; i++)
        offset += (uint64_t)runs[i].page_count * MACHINE_PAGE_SIZE;
    return offset;
}

uint64_t snapshot_disk_pages_offset(uint64_t word_count)
{
    return ram_round_up(sizeof(struct snapshot_disk) + word_count * sizeof(uint64_t), MACHINE_PAGE_SIZE);
}

uint64_t snapshot_disk_size(const uint64_t *map, uint64_t word_count)
{
    uint64_t size = snapshot_disk_pages_offset(word_count);
    for (uint64_t i = 0; i < word_count; i++)
        size += (uint64_t)__builtin_popcountll(map[i]) * MACHINE_PAGE_SIZE;
    return size;
}

static const struct snapshot_section *section_at(const struct snapshot *snapshot, uint64_t offset)
{
    return (const void *)((const uint8_t *)snapshot + offset);
}

const void *snapshot_section(const struct snapshot *snapshot, enum snapshot_tag tag)
{
    uint64_t offset = snapshot_sections_offset(snapshot, snapshot_runs(snapshot));
    while (offset < snapshot->size && section_at(snapshot, offset)->tag != tag)
        offset += section_at(snapshot, offset)->size;
    return offset < snapshot->size ? section_at(snapshot, offset) : NULL;
}

static bool sizes_are_sound(const struct snapshot *snapshot)
{
    return snapshot->base_size >= MACHINE_BOOT_RAM && snapshot->base_size <= MACHINE_BASE_MAX &&
           snapshot->base_size % MACHINE_CHUNK_SIZE == 0 && snapshot->ram_size >= snapshot->base_size &&
           snapshot->ram_size <= MACHINE_RAM_MAX && snapshot->ram_size % MACHINE_CHUNK_SIZE == 0 &&
           snapshot->run_count <= SNAPSHOT_RUNS_MAX && snapshot->layers.count <= MACHINE_LAYER_COUNT_MAX &&
           snapshot->cpu.leaf_count <= CPU_LEAVES_MAX && snapshot_pages_offset(snapshot) <= snapshot->size;
}

static bool pages_are_sound(const struct snapshot *snapshot)
{
    if (snapshot->kind == SNAPSHOT_TEMPLATE)
        return snapshot->ram_size == snapshot->base_size;

    uint64_t end_page = 0;
    for (uint32_t i = 0; i < snapshot->run_count; i++) {
        struct snapshot_run run = snapshot_runs(snapshot)[i];
        if (!run.page_count || run.first_page < end_page)
            return false;
        end_page = (uint64_t)run.first_page + run.page_count;
    }
    return end_page * MACHINE_PAGE_SIZE <= snapshot->ram_size;
}

static bool disk_is_sound(const struct snapshot_disk *saved)
{
    return saved->word_count <= ram_bitmap_words(MACHINE_DISK_MAX) &&
           snapshot_disk_pages_offset(saved->word_count) <= saved->section.size &&
           snapshot_disk_size(saved->map, saved->word_count) == saved->section.size;
}

static const char *check_sections(const struct snapshot *snapshot)
{
    uint64_t offset = snapshot_sections_offset(snapshot, snapshot_runs(snapshot)), last_tag = 0;
    if (offset > snapshot->size || snapshot->size % MACHINE_PAGE_SIZE)
        return BAD_SIZES;
    while (offset < snapshot->size) {
        const struct snapshot_section *section = section_at(snapshot, offset);
        if (section->tag <= last_tag || !section->size || section->size % MACHINE_PAGE_SIZE ||
            section->size > snapshot->size - offset)
            return BAD_SIZES;
        if (section->tag > SNAPSHOT_ALIGNED)
            return OTHER_VERSION;
        if (section->tag == SNAPSHOT_DISK &&
            (snapshot->kind != SNAPSHOT_DELTA || !disk_is_sound((const void *)section)))
            return BAD_SIZES;
        last_tag = section->tag;
        offset += section->size;
    }
    return NULL;
}

const char *snapshot_check(struct memory_file file, const struct snapshot *template)
{
    const struct snapshot *snapshot = (const void *)file.data;
    if (file.size < sizeof(*snapshot) || snapshot->magic != SNAPSHOT_MAGIC)
        return "it is not a snapshot";
    if (!snapshot->version || snapshot->version > SNAPSHOT_VERSION ||
        snapshot->machine_version != MACHINE_VERSION)
        return OTHER_VERSION;
    if (snapshot->kind != (template ? SNAPSHOT_DELTA : SNAPSHOT_TEMPLATE))
        return "it is the wrong kind of snapshot";
    if (snapshot->size > file.size)
        return "it is cut short";
    if (!sizes_are_sound(snapshot) || !pages_are_sound(snapshot))
        return BAD_SIZES;
    const char *problem = check_sections(snapshot);
    if (problem)
        return problem;
    if (template &&
        (snapshot->template_id != template->template_id || snapshot->base_size != template->base_size))
        return "it was saved over another template";

    /* Only the size of RAM matters to this check, so any address will do for it. */
    struct ram ram = {.host = (uint8_t *)file.data, .size = snapshot->ram_size};
    return vsock_is_sound(&snapshot->vsock, &ram) ? NULL : "its device state is impossible";
}
