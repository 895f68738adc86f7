/*
 * The guest's RAM is one range of the monitor's addresses. The base is a private mapping of the template, in
 * a slot whose writes KVM logs. Growth is anonymous memory in huge pages, is not logged, and is inaccessible
 * until it is granted.
 *
 * The host's kernel spends memory on a slot in proportion to its size, and deleting a slot drops every
 * mapping that the guest has. So slots for growth are added only when they are needed, and are then kept.
 */
#include "memory.h"

#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "peer.h"
#include "vm.h"

#define BASE_SLOT 0
#define PAGES_PER_SHADOW 50 /* these two are KVM's own figures */
#define SHADOWS_MIN 64
#define GROWTH_SLOT_MIN (8 * MACHINE_CHUNK_SIZE)
#define GROWTH_SLOTS_MAX 32 /* only a VM that has been trimmed can have more */

static uint32_t slot_count = BASE_SLOT + 1;
static guest_address slots_end; /* where the RAM that slots cover ends */
static uint32_t last_slot;      /* of growth */
static struct {
    uint32_t number;
    guest_address end;
} growth_slots[GROWTH_SLOTS_MAX];
static uint32_t growth_slot_count;
static guest_address last_slot_start;
static uint64_t *written;
static bool base_is_copy;

uint8_t *memory_map(void *address, uint64_t size, int protection, int fd, uint64_t offset)
{
    int flags = MAP_PRIVATE | MAP_NORESERVE | (address ? MAP_FIXED : 0) | (fd < 0 ? MAP_ANONYMOUS : 0);
    return (uint8_t *)peer_must((long)mmap(address, size, protection, flags, fd, offset), "map memory");
}

uint64_t memory_file_size(int fd)
{
    struct stat status;
    peer_must(fstat(fd, &status), "measure a file");
    if (status.st_size <= 0)
        peer_fault("a kernel, snapshot or image file is empty");
    return status.st_size;
}

static void add_slot(uint32_t slot, guest_address address, const void *host, uint64_t size, uint32_t flags)
{
    struct kvm_userspace_memory_region region = {
        .slot = slot,
        .flags = flags,
        .guest_phys_addr = address,
        .memory_size = size,
        .userspace_addr = (uintptr_t)host,
    };
    peer_must(ioctl(vm.fd, KVM_SET_USER_MEMORY_REGION, &region), "give the VM memory");
}

struct memory_file memory_map_file(int fd)
{
    uint64_t size = memory_file_size(fd);
    return (struct memory_file){memory_map(NULL, size, PROT_READ, fd, 0), size};
}

void *memory_allocate(uint64_t size)
{
    return memory_map(NULL, size, PROT_READ | PROT_WRITE, -1, 0);
}

uint32_t memory_add(guest_address address, const void *host, uint64_t size, uint32_t flags)
{
    add_slot(slot_count, address, host, size, flags);
    return slot_count++;
}

uint8_t *memory_reserve(uint64_t size)
{
    uint8_t *reserved = memory_map(NULL, size + MACHINE_CHUNK_SIZE, PROT_NONE, -1, 0);
    return (uint8_t *)ram_round_up((uintptr_t)reserved, MACHINE_CHUNK_SIZE);
}

void memory_init(void)
{
    uint64_t size = MACHINE_RAM_MAX + MACHINE_BASE_MAX; /* the end is for memory_for_copies */
    vm.ram.host = memory_reserve(size);
    madvise(vm.ram.host, size, MADV_HUGEPAGE); /* without huge pages, a VM is only slower */
}

static void add_base(uint64_t size, bool is_copy)
{
    base_is_copy = is_copy;
    uint64_t words = ram_bitmap_words(size);
    written = memory_allocate(2 * words * sizeof(*written));
    vm.ram.by_device = written + words;
    vm.ram.size = vm.ram.base_size = slots_end = size;
    add_slot(BASE_SLOT, 0, vm.ram.host, size, is_copy ? 0 : KVM_MEM_LOG_DIRTY_PAGES);
}

void memory_set_base(uint64_t size)
{
    add_base(size, false);
}

void memory_copy_base(const uint8_t *pages, uint64_t size)
{
    peer_must(mprotect(vm.ram.host, size, PROT_READ | PROT_WRITE), "grant the VM memory");
    memcpy(vm.ram.host, pages, size);
    add_base(size, true);
    memset(written, 0xff, ram_bitmap_words(size) * sizeof(*written));
}

bool memory_base_is_copy(void)
{
    return base_is_copy;
}

void memory_overlay(guest_address address, uint64_t size, int fd, uint64_t offset)
{
    memory_map(vm.ram.host + address, size, PROT_READ | PROT_WRITE, fd, offset);
}

/* Adds a slot that reaches `end`. Each at least doubles the growth covered, so there are never many. */
static void cover(guest_address end)
{
    uint64_t size = slots_end - vm.ram.base_size;
    if (size < GROWTH_SLOT_MIN)
        size = GROWTH_SLOT_MIN;
    if (size < end - slots_end)
        size = end - slots_end;
    if (size > MACHINE_RAM_MAX - slots_end)
        size = MACHINE_RAM_MAX - slots_end;
    last_slot = memory_add(slots_end, vm.ram.host + slots_end, size, 0);
    last_slot_start = slots_end;
    slots_end += size;
    if (growth_slot_count < GROWTH_SLOTS_MAX)
        growth_slots[growth_slot_count++] = (typeof(*growth_slots)){last_slot, slots_end};
}

void memory_allow_shadows(uint64_t size)
{
    static uint64_t allowed_size;
    if (size != allowed_size)
        peer_must(
            ioctl(vm.fd, KVM_SET_NR_MMU_PAGES, size / MACHINE_PAGE_SIZE / PAGES_PER_SHADOW + SHADOWS_MIN),
            "limit the VM's page tables");
    allowed_size = size;
}

bool memory_trim(void)
{
    if (slots_end == vm.ram.size)
        return false;
    uint8_t *host = vm.ram.host + last_slot_start;
    add_slot(last_slot, last_slot_start, host, 0, 0); /* a size of 0 deletes it */
    add_slot(last_slot, last_slot_start, host, vm.ram.size - last_slot_start, 0);
    slots_end = vm.ram.size;
    return true;
}

void memory_grow(uint64_t size)
{
    if (size <= vm.ram.size)
        return;
    peer_must(mprotect(vm.ram.host + vm.ram.size, size - vm.ram.size, PROT_READ | PROT_WRITE),
              "grant the VM memory");
    if (size > slots_end)
        cover(size);
    vm.ram.size = size;
}

void memory_widen_base(void)
{
    guest_address size = vm.ram.size, deleted_end = vm.ram.base_size, kept_end = slots_end;
    uint32_t count = 0;
    add_slot(BASE_SLOT, 0, NULL, 0, 0);
    for (; deleted_end < size; deleted_end = growth_slots[count++].end)
        add_slot(growth_slots[count].number, 0, NULL, 0, 0);
    memory_set_base(size);
    if (deleted_end > size)
        add_slot(growth_slots[count - 1].number, size, vm.ram.host + size, deleted_end - size, 0);
    slots_end = kept_end;
}

uint8_t *memory_for_copies(void)
{
    uint8_t *copies = vm.ram.host + MACHINE_RAM_MAX;
    peer_must(mprotect(copies, MACHINE_BASE_MAX, PROT_READ | PROT_WRITE), "make room for a starting point");
    return copies;
}

void memory_withdraw(void)
{
    if (vm.ram.size > vm.ram.base_size)
        peer_must(mprotect(vm.ram.host + vm.ram.base_size, vm.ram.size - vm.ram.base_size, PROT_NONE),
                  "take back the VM's memory");
    vm.ram.size = vm.ram.base_size;
}

void memory_shrink(void)
{
    if (vm.ram.size > vm.ram.base_size)
        peer_must(madvise(vm.ram.host + vm.ram.base_size, vm.ram.size - vm.ram.base_size, MADV_DONTNEED),
                  "discard the VM's memory");
    memory_withdraw();
}

const uint64_t *memory_written(void)
{
    if (!vm.ram.base_size || base_is_copy)
        return written;
    struct kvm_dirty_log log = {.slot = BASE_SLOT, .dirty_bitmap = written};
    peer_must(ioctl(vm.fd, KVM_GET_DIRTY_LOG, &log), "read the dirty log");
    for (uint64_t i = 0; i < ram_bitmap_words(vm.ram.base_size); i++)
        written[i] |= vm.ram.by_device[i];
    return written;
}

void memory_forget(const uint64_t *pages)
{
    struct kvm_clear_dirty_log log = {
        .slot = BASE_SLOT,
        .num_pages = vm.ram.base_size / MACHINE_PAGE_SIZE,
        .dirty_bitmap = (void *)pages,
    };
    peer_must(ioctl(vm.fd, KVM_CLEAR_DIRTY_LOG, &log), "clear the dirty log");
    for (uint64_t i = 0; i < ram_bitmap_words(vm.ram.base_size); i++)
        vm.ram.by_device[i] &= ~pages[i];
}
