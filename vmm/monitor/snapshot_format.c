/* Checks snapshot files. One may have been written by a monitor that its guest had taken over. */
#include "snapshot_format.h"

uint64_t snapshot_table_size(const struct snapshot *snapshot)
{
    if (snapshot->kind == SNAPSHOT_TEMPLATE)
        return ram_bitmap_words(snapshot->base_size) * sizeof(uint64_t);
    return snapshot->run_count * sizeof(struct snapshot_run);
}

uint64_t snapshot_pages_offset(const struct snapshot *snapshot)
{
    uint64_t end = sizeof(*snapshot) + snapshot_table_size(snapshot);
    return (end + MACHINE_PAGE_SIZE - 1) / MACHINE_PAGE_SIZE * MACHINE_PAGE_SIZE;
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
    uint64_t stored_size = snapshot->size - snapshot_pages_offset(snapshot);
    if (snapshot->kind == SNAPSHOT_TEMPLATE)
        return snapshot->ram_size == snapshot->base_size && stored_size == snapshot->base_size;

    uint64_t end_page = 0, page_count = 0;
    for (uint32_t i = 0; i < snapshot->run_count; i++) {
        struct snapshot_run run = snapshot_runs(snapshot)[i];
        if (!run.page_count || run.first_page < end_page)
            return false;
        end_page = (uint64_t)run.first_page + run.page_count;
        page_count += run.page_count;
    }
    return end_page * MACHINE_PAGE_SIZE <= snapshot->ram_size &&
           page_count * MACHINE_PAGE_SIZE == stored_size;
}

const char *snapshot_check(struct memory_file file, const struct snapshot *template)
{
    const struct snapshot *snapshot = (const void *)file.data;
    if (file.size < sizeof(*snapshot) || snapshot->magic != SNAPSHOT_MAGIC)
        return "it is not a snapshot";
    if (snapshot->version != SNAPSHOT_VERSION || snapshot->machine_version != MACHINE_VERSION)
        return "it was written by another version of Mayfly";
    if (snapshot->kind != (template ? SNAPSHOT_DELTA : SNAPSHOT_TEMPLATE))
        return "it is the wrong kind of snapshot";
    if (snapshot->size > file.size)
        return "it is cut short";
    if (!sizes_are_sound(snapshot) || !pages_are_sound(snapshot))
        return "its sizes do not add up";
    if (template &&
        (snapshot->template_id != template->template_id || snapshot->base_size != template->base_size))
        return "it was saved over another template";

    /* Only the size of RAM matters to this check, so any address will do for it. */
    struct ram ram = {.host = (uint8_t *)file.data, .size = snapshot->ram_size};
    return vsock_is_sound(&snapshot->vsock, &ram) ? NULL : "its device state is impossible";
}
