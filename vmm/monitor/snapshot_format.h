/*
 * The body of a snapshot file: this header, a table, and then, from the next page boundary, runs of pages,
 * one after another. Pages of zeros may be holes. The library adds a trailer of its own after `size` bytes.
 *
 * A template's table is the bitmap of its page tables, and its one run is all of RAM. A delta's table lists
 * its runs: the base pages that differ from the template, and all growth.
 */
#ifndef MONITOR_SNAPSHOT_FORMAT_H
#define MONITOR_SNAPSHOT_FORMAT_H

#include "cpu.h"
#include "memory.h"
#include "vcpu.h"
#include "vsock.h"

#define SNAPSHOT_MAGIC 0x50414e53594c464d /* "MFLYSNAP" */
#define SNAPSHOT_VERSION 1
#define SNAPSHOT_RUNS_MAX 1024 /* each costs a mapping */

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
    struct memory_layers layers;
    struct vsock vsock;
    struct vcpu_state vcpu;
    struct cpu_model cpu;
    uint64_t table[];
};

_Static_assert(sizeof(struct snapshot) == 10728, "a change of layout needs a new SNAPSHOT_VERSION");

static inline const struct snapshot_run *snapshot_runs(const struct snapshot *delta)
{
    return (const struct snapshot_run *)delta->table;
}

uint64_t snapshot_table_size(const struct snapshot *snapshot);
uint64_t snapshot_pages_offset(const struct snapshot *snapshot);

/*
 * NULL if every count, size and address in the file is safe to use, or else what is wrong. The file is a
 * delta over `template`, or a template if that is NULL. KVM checks the vCPU's state itself.
 */
const char *snapshot_check(struct memory_file file, const struct snapshot *template);

#endif
