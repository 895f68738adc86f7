/*
 * A snapshot is a file that holds a VM's saved state. There are two kinds. A template is the state of a
 * freshly started image, from which jobs start. A delta is a saved sandbox, and holds only what differs from
 * its template.
 *
 *     struct snapshot | table | padding to a page boundary | pages | the library's trailer
 *
 * The trailer starts after `size` bytes, and the monitor ignores it. Pages of zeros may be holes in the file.
 *
 * A template's table is a bitmap of the pages that are page tables, and its pages are all of RAM. A delta's
 * table lists runs of adjacent pages, which are stored one after another. They cover the base pages that
 * differ from the template, and all growth that is not zeros.
 */
#ifndef MONITOR_SNAPSHOT_FORMAT_H
#define MONITOR_SNAPSHOT_FORMAT_H

#include "cpu.h"
#include "memory.h"
#include "vcpu.h"
#include "vsock.h"

#define SNAPSHOT_MAGIC 0x50414e53594c464d /* "MFLYSNAP" */
#define SNAPSHOT_VERSION 1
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
 * Returns NULL if every count, size and address in the file is safe to use, and otherwise says what is wrong.
 * The file must be a delta over `template`, or a template if that is NULL. KVM checks the vCPU's state
 * itself.
 */
const char *snapshot_check(struct memory_file file, const struct snapshot *template);

#endif
