/*
 * KVM notices a guest's writes by write-protecting its pages, and the first write to a protected page costs
 * some thirty times as much as copying the page back. So the pages that jobs keep writing, called the hot
 * set, are left writable. They therefore stay in KVM's log of dirty pages, and every reset compares them with
 * the template.
 *
 * Each hot page has a lease: the number of jobs for which it may stay hot without being changed. The lease is
 * renewed whenever the page is found changed. When it runs out, the VM's private copy of the page is dropped
 * and the page is cold again, that is, shared with the template and write-protected.
 */
#include "hot_set.h"

#include <string.h>
#include <sys/mman.h>

#include "peer.h"
#include "vm.h"

#define HOT_PAGES_MAX 2048

enum lease_jobs {
    LEASE_NEW = 4,      /* for a page that has just become hot; short, so that one greedy job slows few */
    LEASE_CHANGED = 24, /* for a page that more than one job has changed */

    /*
     * For a page that is written again straight after its lease ran out. Jobs evidently write it but leave it
     * as it was, as happens with reference counts.
     */
    LEASE_RETURNED = 250,
};

static uint8_t *leases; /* the jobs left on each base page's lease; 0 unless the page is hot */
static uint64_t *cold, *just_expired, *expiring, *unchanged;
static uint64_t hot_count, hot_count_max = HOT_PAGES_MAX;

/* The run of adjacent pages that are waiting to be dropped with one system call. */
static struct {
    uint64_t first, end;
} dropping;

static void finish_dropping(void)
{
    uint64_t size = (dropping.end - dropping.first) * MACHINE_PAGE_SIZE;
    if (size)
        peer_must(madvise(vm.ram.host + dropping.first * MACHINE_PAGE_SIZE, size, MADV_DONTNEED),
                  "drop the VM's pages");
    dropping.first = dropping.end = 0;
}

/* Drops the VM's own copy of a page. The mapping is private, so the template's page shows through again. */
static void drop(uint64_t page)
{
    if (page != dropping.end) {
        finish_dropping();
        dropping.first = page;
    }
    dropping.end = page + 1;
}

static const uint8_t *originals_of(const struct snapshot *template)
{
    return (const uint8_t *)template + snapshot_pages_offset(template);
}

static bool is_changed(const uint8_t *originals, uint64_t page)
{
    uint64_t offset = page * MACHINE_PAGE_SIZE;
    return memcmp(vm.ram.host + offset, originals + offset, MACHINE_PAGE_SIZE) != 0;
}

static void copy_back(const uint8_t *originals, uint64_t page)
{
    memcpy(vm.ram.host + page * MACHINE_PAGE_SIZE, originals + page * MACHINE_PAGE_SIZE, MACHINE_PAGE_SIZE);
}

static void copy_if_changed(const uint8_t *originals, uint64_t page)
{
    if (is_changed(originals, page))
        copy_back(originals, page);
}

void hot_set_lift_limit(void)
{
    hot_count_max = UINT64_MAX;
}

uint64_t hot_set_compare(const struct snapshot *template, const uint64_t *written)
{
    if (!leases)
        return 0;
    const uint8_t *originals = originals_of(template);
    uint64_t page_count = template->base_size / MACHINE_PAGE_SIZE, count = 0;
    memset(unchanged, 0, ram_bitmap_words(template->base_size) * sizeof(uint64_t));
    for (uint64_t page = 0; (page = ram_bitmap_next(written, page, page_count)) < page_count; page++) {
        if (leases[page] && !is_changed(originals, page)) {
            ram_bitmap_add(unchanged, page);
            count++;
        }
    }
    return count;
}

/* Restores a page that is not a page table, and returns whether it is hot afterwards. */
static bool restore_page(const uint8_t *originals, uint64_t page)
{
    if (!leases[page]) {
        if (hot_count == hot_count_max) {
            drop(page);
            return false;
        }
        hot_count++;
        leases[page] = ram_bitmap_has(just_expired, page) ? LEASE_RETURNED : LEASE_NEW;
        copy_if_changed(originals, page);
        return true;
    }
    if (!ram_bitmap_has(unchanged, page)) {
        copy_back(originals, page);
        leases[page] = LEASE_CHANGED;
    } else if (!--leases[page]) {
        hot_count--;
        ram_bitmap_add(expiring, page);
        drop(page);
    }
    return leases[page];
}

const uint64_t *hot_set_restore(const struct snapshot *template, const uint64_t *written)
{
    const uint8_t *originals = originals_of(template);
    uint64_t page_count = template->base_size / MACHINE_PAGE_SIZE;
    uint64_t words = ram_bitmap_words(template->base_size);
    if (!leases) {
        cold = memory_allocate(4 * words * sizeof(uint64_t) + page_count);
        just_expired = cold + words;
        expiring = cold + 2 * words;
        unchanged = cold + 3 * words;
        leases = (uint8_t *)(cold + 4 * words);
    }
    memcpy(just_expired, expiring, words * sizeof(uint64_t));
    memset(expiring, 0, words * sizeof(uint64_t));
    memset(cold, 0, words * sizeof(uint64_t));

    bool any_cold = false;
    for (uint64_t page = 0; (page = ram_bitmap_next(written, page, page_count)) < page_count; page++) {
        if (ram_bitmap_has(template->table, page))
            copy_if_changed(originals, page);
        else if (restore_page(originals, page))
            continue;
        ram_bitmap_add(cold, page);
        any_cold = true;
    }
    finish_dropping();
    return any_cold ? cold : NULL;
}
