/*
 * The guest kernel's reader of layers. The two halves of an input are two layers, and their merged tree is
 * walked. Whatever the reader has not asked the host for is poisoned, so that ASan reports a read of it.
 */
#include "fs/overlay.h"
#include "memory/layers.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <sys/stat.h>

#define LAYER_COUNT 2
#define DEPTH_MAX 6
#define NAMES_MAX 200
#define WINDOW_SIZE 32

static struct {
    char *bytes;
    struct machine_layer place;
} layers[LAYER_COUNT];

static unsigned names_left;

const void *layers_reach(physical_t address, uint64_t size)
{
    for (size_t i = 0; i < LAYER_COUNT; i++) {
        uint64_t offset = address - layers[i].place.address;
        if (offset <= layers[i].place.size && size <= layers[i].place.size - offset) {
            ASAN_UNPOISON_MEMORY_REGION(layers[i].bytes + offset, size);
            return layers[i].bytes + offset;
        }
    }
    abort();
}

static void touch(const void *bytes, size_t size)
{
    if (__asan_region_is_poisoned((void *)bytes, size))
        abort();
}

static void read_file(erofs_node_t node, const struct erofs_status *status)
{
    for (uint64_t offset = 0; offset < status->data.size; offset += PAGE_SIZE)
        touch(erofs_block(&status->data, offset / PAGE_SIZE), MIN(PAGE_SIZE, status->data.size - offset));

    struct erofs_attribute attribute;
    for (size_t position = 0; erofs_next_attribute(node, &position, &attribute) > 0;) {
        touch(attribute.name, attribute.name_length);
        touch(attribute.value, attribute.value_size);
    }
}

static void walk(const erofs_node_t *stack, unsigned depth)
{
    struct erofs_name name;
    for (uint64_t position = 0; names_left && overlay_list(stack, &position, &name) > 0; position++) {
        erofs_node_t found[OVERLAY_STACK_SIZE];
        struct erofs_status status;
        names_left--;
        if (position >= OVERLAY_POSITION_END || !name.length || name.length > UINT8_MAX ||
            memchr(name.text, '/', name.length) || memchr(name.text, '\0', name.length))
            abort();
        if (overlay_find(stack, name.text, name.length, found, &status) || !found[0])
            continue;
        read_file(found[0], &status);
        if (S_ISDIR(status.mode) && depth < DEPTH_MAX)
            walk(found, depth + 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    erofs_node_t stack[OVERLAY_STACK_SIZE] = {0}, root;
    size_t half = size / LAYER_COUNT;
    for (size_t i = 0; i < LAYER_COUNT; i++) {
        layers[i].place = (struct machine_layer){.address = MACHINE_LAYERS + (i << 32), .size = half};
        layers[i].bytes = memcpy(malloc(half + 1), data + i * half, half);
        ASAN_POISON_MEMORY_REGION(layers[i].bytes, half + 1);
    }
    for (size_t i = LAYER_COUNT; i--;)
        if (!erofs_mount(i, &layers[i].place, &root))
            overlay_extend(stack, root);
    names_left = NAMES_MAX;
    walk(stack, 0);
    for (size_t i = 0; i < LAYER_COUNT; i++)
        free(layers[i].bytes);
    return 0;
}

/* Offsets tie a layer together, and much of it is zeros. So this alters a few bytes near some that are not.
 */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t size_max);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed)
{
    if (size <= WINDOW_SIZE)
        return LLVMFuzzerMutate(data, size, size_max);
    size_t start = 0;
    for (int tries = 0; tries < 100 && (!tries || !data[start + WINDOW_SIZE / 2]); tries++)
        start = rand_r(&seed) % (size - WINDOW_SIZE);
    LLVMFuzzerMutate(data + start, WINDOW_SIZE, WINDOW_SIZE);
    return size;
}
