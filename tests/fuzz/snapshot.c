/*
 * The input is a list of edits to a sound template or delta. Whatever passes the check must be safe to use as
 * the monitor does: every run inside the file and inside RAM, every section inside the file, and a device
 * that can be served.
 */
#include <assert.h>
#include <linux/virtio_config.h>
#include <string.h>
#include <sys/mman.h>

#include "monitor/snapshot_format.h"

#define FILE_MAX (2 * MACHINE_BOOT_RAM)

/* Where a sound delta has its sections. */
#define PIECES_OFFSET (6 * MACHINE_PAGE_SIZE)
#define DISK_OFFSET (7 * MACHINE_PAGE_SIZE)

struct edit {
    uint8_t region, word;
    uint8_t value[4];
};

static void make_sound(struct snapshot *snapshot, enum snapshot_kind kind)
{
    *snapshot = (struct snapshot){
        .magic = SNAPSHOT_MAGIC,
        .version = SNAPSHOT_VERSION,
        .machine_version = MACHINE_VERSION,
        .kind = kind,
        .base_size = MACHINE_BOOT_RAM,
        .ram_size = MACHINE_BOOT_RAM,
        .vsock.transport.status = VIRTIO_CONFIG_S_DRIVER_OK,
        .vsock.transport.queues = {{0, 0x100, 0x200, 8, 1, 0}, {0x1000, 0x1100, 0x1200, 8, 1, 0}},
    };
    snapshot->size = snapshot_pages_offset(snapshot) + MACHINE_BOOT_RAM;
    if (kind == SNAPSHOT_DELTA) {
        const struct snapshot_run runs[] = {{1, 2}, {9, 1}};
        snapshot->run_count = 2;
        memcpy(snapshot->table, runs, sizeof(runs));
        snapshot->size = DISK_OFFSET + 3 * MACHINE_PAGE_SIZE;
        struct snapshot_section *pieces = (void *)((uint8_t *)snapshot + PIECES_OFFSET);
        *pieces = (struct snapshot_section){SNAPSHOT_PIECES, MACHINE_PAGE_SIZE};
        struct snapshot_disk *disk = (void *)((uint8_t *)snapshot + DISK_OFFSET);
        disk->section = (struct snapshot_section){SNAPSHOT_DISK, 3 * MACHINE_PAGE_SIZE};
        disk->word_count = 2;
        disk->map[0] = disk->map[1] = 1;
    }
}

static void use_runs(const struct snapshot *snapshot, uint64_t file_size)
{
    uint64_t offset = snapshot_pages_offset(snapshot);
    if (snapshot->kind == SNAPSHOT_TEMPLATE) {
        assert(offset + snapshot->base_size <= file_size);
        return;
    }
    for (uint32_t i = 0; i < snapshot->run_count; i++) {
        struct snapshot_run run = snapshot_runs(snapshot)[i];
        offset += (uint64_t)run.page_count * MACHINE_PAGE_SIZE;
        assert(offset <= file_size);
        assert(((uint64_t)run.first_page + run.page_count) * MACHINE_PAGE_SIZE <= snapshot->ram_size);
    }
}

static void use_sections(struct memory_file file)
{
    const struct snapshot_pieces *pieces = snapshot_section((const void *)file.data, SNAPSHOT_PIECES);
    assert(!pieces || (const uint8_t *)(pieces + 1) <= file.data + file.size);

    const struct snapshot_disk *disk = snapshot_section((const void *)file.data, SNAPSHOT_DISK);
    if (!disk)
        return;
    uint64_t page_count = disk->word_count * 64;
    uint64_t offset = (const uint8_t *)disk - file.data + snapshot_disk_pages_offset(disk->word_count);
    assert(disk->word_count <= ram_bitmap_words(MACHINE_DISK_MAX));
    for (uint64_t page = 0; (page = ram_bitmap_next(disk->map, page, page_count)) < page_count; page++)
        offset += MACHINE_PAGE_SIZE;
    assert(offset <= file.size);
}

static void use_device(const struct snapshot *snapshot)
{
    static uint8_t stream[VSOCK_WINDOW];
    struct vsock vsock = snapshot->vsock;
    struct vsock_bytes output = {stream, 0, 0}, input = {stream, 0, 100};
    struct ram ram = {.size = snapshot->ram_size};
    bool used = false;

    ram.host =
        mmap(NULL, ram.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert(ram.host != MAP_FAILED);
    vsock_take(&vsock, &ram, &output, false, &used);
    vsock_give(&vsock, &ram, &input, &used);
    munmap(ram.host, ram.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const size_t regions[] = {0,
                                     offsetof(struct snapshot, vsock),
                                     offsetof(struct snapshot, cpu),
                                     offsetof(struct snapshot, table),
                                     PIECES_OFFSET,
                                     DISK_OFFSET};
    static struct snapshot template;
    uint32_t missing; /* from the end of the file */
    if (size < 1 + sizeof(missing))
        return 0;
    bool is_delta = data[0] & 1;
    memcpy(&missing, data + 1, sizeof(missing));

    struct snapshot *snapshot =
        mmap(NULL, FILE_MAX, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(snapshot != MAP_FAILED);
    make_sound(&template, SNAPSHOT_TEMPLATE);
    make_sound(snapshot, is_delta ? SNAPSHOT_DELTA : SNAPSHOT_TEMPLATE);
    struct memory_file file = {(const uint8_t *)snapshot, snapshot->size};
    assert(!snapshot_check(file, is_delta ? &template : NULL));

    struct edit edit;
    for (size_t at = 1 + sizeof(missing); at + sizeof(edit) <= size; at += sizeof(edit)) {
        memcpy(&edit, data + at, sizeof(edit));
        memcpy((uint8_t *)snapshot + regions[edit.region % 6] + edit.word % 64 * 4, edit.value, 4);
    }
    file.size -= missing < file.size ? missing : 0;

    /* As in the monitor, what lies past the file's last page cannot be read. */
    uint64_t end = ram_round_up(file.size, MACHINE_PAGE_SIZE);
    mprotect((uint8_t *)snapshot + end, FILE_MAX - end, PROT_NONE);

    if (!snapshot_check(file, is_delta ? &template : NULL)) {
        assert(snapshot->cpu.leaf_count <= CPU_LEAVES_MAX);
        use_runs(snapshot, file.size);
        use_sections(file);
        use_device(snapshot);
    }
    munmap(snapshot, FILE_MAX);
    return 0;
}
