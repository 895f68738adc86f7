/*
 * A snapshot is a file that holds a VM's saved state. There are two kinds. A template is the state of a
 * freshly started image, from which jobs start. A delta is a saved sandbox, and holds only what differs from
 * its template.
 *
 *     struct snapshot | table | padding to a page boundary | pages | sections | the library's trailer
 *
 * The trailer starts after `size` bytes, and the monitor ignores it. Pages of zeros may be holes in the file.
 *
 * A template's table is a bitmap of the pages that are page tables, and its pages are all of RAM. A delta's
 * table lists runs of adjacent pages, which are stored one after another. They cover the base pages that
 * differ from the template, and all growth that is not zeros.
 *
 * Version 2 added the sections, and a file of version 1 is read as one that has none. The format grows by
 * new tags, so struct snapshot never changes. A monitor refuses a tag that it does not know.
 */
#ifndef MONITOR_SNAPSHOT_FORMAT_H
#define MONITOR_SNAPSHOT_FORMAT_H

#include "cpu.h"
#include "layers.h"
#include "memory.h"
#include "vcpu.h"
#include "vsock.h"

#define SNAPSHOT_MAGIC 0x50414e53594c464d /* "MFLYSNAP" */
#define SNAPSHOT_VERSION 2
#define SNAPSHOT_RUNS_MAX 1024 /* each run costs a mapping when it is restored */

enum snapshot_kind {
    SNAPSHOT_TEMPLATE = 1,
    SNAPSHOT_DELTA
};

struct snapshot_run {
    uint32_t first_page, page_count;
};

struct snapshot {
    uint64_t magic;
    uint32_t version, machine_version;
    uint32_t kind;
    uint32_t run_count; /* in a delta's table */
    uint64_t size;
    uint64_t template_id; /* when the template was taken, which tells it from any other */
    uint64_t base_size, ram_size;
    struct layer_sizes layers;
    struct vsock vsock;
    struct vcpu_state vcpu;
    struct cpu_model cpu;
    uint64_t table[];
};

_Static_assert(sizeof(struct snapshot) == 10728, "a stored format");

enum snapshot_tag {
    SNAPSHOT_PIECES = 1, /* struct snapshot_pieces; without it, all of the image is present */
    SNAPSHOT_DISK,       /* struct snapshot_disk, only in a delta; without it, the disk is empty */
    SNAPSHOT_ALIGNED,    /* only in a template, and empty; without it, the layers are packed (layers.h) */
};

/* Starts each section. Their tags rise. */
struct snapshot_section {
    uint64_t tag;
    uint64_t size; /* of all the section, which is whole pages */
};

struct snapshot_pieces {
    struct snapshot_section section;
    struct layer_pieces pieces;
};

/* From the next page boundary follow the pages of the disk that the map names, one after another. */
struct snapshot_disk {
    struct snapshot_section section;
    uint64_t word_count;
    uint64_t map[];
};

static inline const struct snapshot_run *snapshot_runs(const struct snapshot *delta)
{
    return (const struct snapshot_run *)delta->table;
}

uint64_t snapshot_table_size(const struct snapshot *snapshot);
uint64_t snapshot_pages_offset(const struct snapshot *snapshot);
uint64_t snapshot_sections_offset(const struct snapshot *snapshot, const struct snapshot_run *runs);

/* Where a disk's pages start in its section, and the size of that section. */
uint64_t snapshot_disk_pages_offset(uint64_t word_count);
uint64_t snapshot_disk_size(const uint64_t *map, uint64_t word_count);

/* The section of a checked file that has this tag, or NULL. */
const void *snapshot_section(const struct snapshot *snapshot, enum snapshot_tag tag);

/*
 * Returns NULL if every count, size and address in the file is safe to use, and otherwise says what is wrong.
 * The file must be a delta over `template`, or a template if that is NULL. KVM checks the vCPU's state
 * itself.
 */
const char *snapshot_check(struct memory_file file, const struct snapshot *template);

#endif
