/*
 * Restoring copies no page of RAM: it is mapped privately from the files, so VMs share what they do not
 * write. The disk is copied, because a write to a private mapping would take the host's memory.
 */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "disk.h"
#include "peer.h"
#include "snapshot.h"
#include "vm.h"

static const struct snapshot *checked(struct memory_file file, const struct snapshot *template)
{
    const struct snapshot *snapshot = (const void *)file.data;
    const char *problem = snapshot_check(file, template);
    if (!problem && memcmp(&snapshot->layers, layers_sizes(), sizeof(snapshot->layers)) != 0)
        problem = "it was taken with another image";
    if (!problem && !cpu_is_compatible(&snapshot->cpu))
        problem = "it was taken on a CPU with features that this one lacks";
    if (problem)
        peer_fault("cannot restore the %s: %s", template ? "saved sandbox" : "template", problem);
    return snapshot;
}

static void restore_pieces(const struct snapshot *snapshot)
{
    const struct snapshot_pieces *saved = snapshot_section(snapshot, SNAPSHOT_PIECES);
    layers_add(saved ? &saved->pieces : NULL);
}

/* Returns 0, or why the host has no room. */
static int32_t restore_disk(const struct snapshot_disk *saved)
{
    uint64_t page_count = saved->word_count * 64;
    if (page_count * MACHINE_PAGE_SIZE > disk.limit)
        peer_fault("cannot restore the saved sandbox: its files are larger than its disk");
    if (!disk_grant(page_count * MACHINE_PAGE_SIZE))
        return errno;

    const uint8_t *from = (const uint8_t *)saved + snapshot_disk_pages_offset(saved->word_count);
    for (uint64_t page = 0; (page = ram_bitmap_next(saved->map, page, page_count)) < page_count; page++) {
        if (!ram_is_zero(from, MACHINE_PAGE_SIZE))
            memcpy(disk.host + page * MACHINE_PAGE_SIZE, from, MACHINE_PAGE_SIZE);
        from += MACHINE_PAGE_SIZE;
    }
    madvise((void *)saved, saved->section.size, MADV_DONTNEED);
    return 0;
}

const struct snapshot *snapshot_restore_template(struct memory_file file, bool may_copy)
{
    const struct snapshot *template = checked(file, NULL);
    if (may_copy && template->base_size <= MEMORY_COPIED_BASE_MAX) {
        memory_copy_base(file.data + snapshot_pages_offset(template), template->base_size);
    } else {
        memory_overlay(0, template->base_size, LINK_FD_BASE, snapshot_pages_offset(template));
        memory_set_base(template->base_size);
    }
    if (!snapshot_section(template, SNAPSHOT_ALIGNED))
        layers_pack();
    restore_pieces(template);
    cpu_install(&template->cpu);
    vcpu_load(&template->vcpu);
    vm_load_device(&template->vsock);
    return template;
}

void snapshot_restore_delta(struct memory_file file, const struct snapshot *template)
{
    const struct snapshot *delta = checked(file, template);
    memory_grow(delta->ram_size);

    uint64_t offset = snapshot_pages_offset(delta);
    for (uint32_t i = 0; i < delta->run_count; i++) {
        struct snapshot_run run = snapshot_runs(delta)[i];
        guest_address address = (uint64_t)run.first_page * MACHINE_PAGE_SIZE;
        uint64_t size = (uint64_t)run.page_count * MACHINE_PAGE_SIZE;
        /* Recording the pages as written puts them in the next delta too. */
        if (!ram_for_writing(&vm.ram, address, size))
            peer_fault("cannot restore the saved sandbox: it changed while it was being read");
        memory_overlay(address, size, LINK_FD_DELTA, offset);
        offset += size;
    }
    restore_pieces(delta);
    vcpu_load(&delta->vcpu);
    vm_load_device(&delta->vsock);

    const struct snapshot_disk *saved_disk = snapshot_section(delta, SNAPSHOT_DISK);
    int32_t error = saved_disk ? restore_disk(saved_disk) : 0;
    if (disk.limit)
        peer_send(LINK_RESTORED, &error, sizeof(error), NULL, 0);
    if (error)
        _exit(1);
}
