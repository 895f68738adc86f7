/*
 * The files are always mapped whole, which costs nothing. What costs is a slot: where KVM shadows page
 * tables, each MiB of one takes 2.5 KiB of the host kernel's memory, for every VM. A job reads a small part
 * of a large image, so such an image gets a slot for each run of the pieces that were asked for. Deleting a
 * slot is slow, so a reset leaves them all in place.
 *
 * Each layer starts at a multiple of 2 MiB. If the host's file system can cache a file in huge pages, KVM
 * then maps that much of it in one fault.
 */
#include "layers.h"

#include <linux/kvm.h>
#include <sys/mman.h>

#include "memory.h"
#include "peer.h"

#define SMALL_IMAGE_MAX (128 << 20)

/* Before Linux 5.12 a VM may have only 509 slots. After this many, the gaps between them are filled. */
#define SEPARATE_SLOTS_MAX 192

static struct layer_sizes layers;
static struct layer_pieces pieces;
static struct layer_pieces sealed, opened; /* present at layers_seal; reached since that or layers_withdraw */
static bool is_sealed;
static uint8_t *host;
static uint64_t size, alignment;
static uint32_t piece_count, present_count, slot_count;

const struct layer_sizes *layers_sizes(void)
{
    return &layers;
}

guest_address layers_address(uint32_t layer)
{
    guest_address address = MACHINE_LAYERS;
    for (uint32_t i = 0; i < layer; i++)
        address += ram_round_up(layers.sizes[i], alignment);
    return address;
}

static uint8_t *layer_host(uint32_t layer)
{
    return host + (layers_address(layer) - MACHINE_LAYERS);
}

static uint64_t measure(uint64_t wanted_alignment)
{
    alignment = wanted_alignment;
    if (layers.count)
        size = layers_address(layers.count - 1) - MACHINE_LAYERS +
               ram_round_up(layers.sizes[layers.count - 1], MACHINE_PAGE_SIZE);
    return size;
}

static void map_files(void)
{
    piece_count = ram_round_up(size, MACHINE_PIECE_SIZE) / MACHINE_PIECE_SIZE;
    for (uint32_t i = 0; i < layers.count; i++)
        memory_map(layer_host(i), layers.sizes[i], PROT_READ, LINK_FD_LAYERS + i, 0);
}

void layers_init(uint32_t count)
{
    layers.count = count;
    for (uint32_t i = 0; i < count; i++)
        layers.sizes[i] = memory_file_size(LINK_FD_LAYERS + i);
    if (measure(MACHINE_CHUNK_SIZE) > MACHINE_LAYERS_MAX && measure(MACHINE_PAGE_SIZE) > MACHINE_LAYERS_MAX)
        peer_fault("the image is larger than %llu GiB", (unsigned long long)MACHINE_LAYERS_MAX >> 30);
    host = memory_reserve(size);
    map_files();
    madvise(host, size, MADV_HUGEPAGE); /* without huge pages, a VM is only slower */
}

bool layers_are_aligned(void)
{
    return alignment == MACHINE_CHUNK_SIZE;
}

void layers_pack(void)
{
    measure(MACHINE_PAGE_SIZE);
    map_files();
}

bool layers_are_large(void)
{
    return size > SMALL_IMAGE_MAX;
}

static void add_run(uint32_t first, uint32_t end)
{
    uint64_t offset = (uint64_t)first * MACHINE_PIECE_SIZE;
    uint64_t end_offset = end < piece_count ? (uint64_t)end * MACHINE_PIECE_SIZE : size;
    memory_add(MACHINE_LAYERS + offset, host + offset, end_offset - offset, KVM_MEM_READONLY);
    for (uint32_t piece = first; piece < end; piece++)
        ram_bitmap_add(pieces.present, piece);
    present_count += end - first;
    slot_count++;
}

static bool is_due(const struct layer_pieces *wanted, uint32_t piece)
{
    return piece < piece_count && !ram_bitmap_has(pieces.present, piece) &&
           (!wanted || slot_count >= SEPARATE_SLOTS_MAX || ram_bitmap_has(wanted->present, piece));
}

void layers_add(const struct layer_pieces *wanted)
{
    for (uint32_t first = 0, end; first < piece_count; first = end + 1) {
        for (end = first; is_due(wanted, end);)
            end++;
        if (end > first)
            add_run(first, end);
    }
}

static void protect(uint32_t first, uint32_t end, int protection)
{
    uint64_t offset = (uint64_t)first * MACHINE_PIECE_SIZE;
    uint64_t end_offset = end < piece_count ? (uint64_t)end * MACHINE_PIECE_SIZE : size;
    peer_must(mprotect(host + offset, end_offset - offset, protection), "protect the image");
}

void layers_withdraw(void)
{
    for (uint64_t first, end = 0;
         (first = ram_bitmap_next(opened.present, end, piece_count)) < piece_count;) {
        for (end = first; end < piece_count && ram_bitmap_has(opened.present, end);)
            end++;
        protect(first, end, PROT_NONE);
    }
    opened = (struct layer_pieces){0};
}

void layers_seal(void)
{
    is_sealed = true;
    sealed = pieces;
    for (size_t word = 0; word < sizeof(pieces.present) / sizeof(*pieces.present); word++)
        opened.present[word] = ~sealed.present[word];
    layers_withdraw();
}

static void add_around(uint32_t piece, uint32_t span)
{
    uint32_t first = piece, end = piece + 1;
    while (first % span && is_due(NULL, first - 1))
        first--;
    while (end % span && is_due(NULL, end))
        end++;
    add_run(first, end);
}

bool layers_reach(uint32_t piece, uint32_t span)
{
    if (piece >= piece_count)
        return false;
    if (slot_count >= SEPARATE_SLOTS_MAX)
        layers_add(NULL);
    else if (!ram_bitmap_has(pieces.present, piece))
        add_around(piece, span);
    if (is_sealed && !ram_bitmap_has(sealed.present, piece)) {
        protect(piece, piece + 1, PROT_READ);
        ram_bitmap_add(opened.present, piece);
    }
    return true;
}

const struct layer_pieces *layers_present(void)
{
    return present_count < piece_count ? &pieces : NULL;
}

void layers_check_files(void)
{
    if (is_sealed && size)
        protect(0, piece_count, PROT_READ);
    for (uint32_t i = 0; i < layers.count; i++)
        (void)*(volatile uint8_t *)(layer_host(i) + layers.sizes[i] - 1);
}
