/* The character devices, under Linux's numbers, and what /dev holds. */
#include "fs/generator.h"
#include "fs/kinds.h"
#include "ipc/ipc.h"
#include "task/task.h"

#define DEVICE_TTY DEVICE_NUMBER(5, 0)
#define DEVICE_PTMX DEVICE_NUMBER(5, 2)
#define DEVICE_FIRST_TERMINAL DEVICE_NUMBER(136, 0)
#define RANDOM_READ_MAX (32UL << 20)

static long read_nothing(struct file *file, void *buffer, size_t size, int64_t *offset)
{
    (void)file, (void)buffer, (void)size, (void)offset;
    return 0;
}

/* Fills a user's buffer with zeros, or with what `refill` makes. */
static long fill(char *buffer, size_t size, void (*refill)(void *piece, size_t size))
{
    char piece[512] = {0};

    for (size_t done = 0; done < size; done += sizeof(piece)) {
        size_t count = MIN(size - done, sizeof(piece));

        if (refill)
            refill(piece, count);
        if (user_copy(buffer + done, piece, count))
            return done ? (long)done : -EFAULT;
    }
    return size;
}

static long read_zeros(struct file *file, void *buffer, size_t size, int64_t *offset)
{
    (void)file, (void)offset;
    return fill(buffer, size, NULL);
}

static long read_random(struct file *file, void *buffer, size_t size, int64_t *offset)
{
    (void)file, (void)offset;
    return fill(buffer, MIN(size, RANDOM_READ_MAX), random_fill);
}

static long discard(struct file *file, const void *buffer, size_t size, int64_t *offset)
{
    (void)file, (void)buffer, (void)offset;
    return size;
}

static long refuse(struct file *file, const void *buffer, size_t size, int64_t *offset)
{
    (void)file, (void)buffer, (void)size, (void)offset;
    return -ENOSPC;
}

static int fresh_page(struct file *file, uint64_t index, physical_t *page)
{
    (void)file, (void)index;
    *page = page_allocate();
    return *page ? 0 : -ENOMEM;
}

static const struct device {
    const char *name;
    uint32_t number;
    struct file_operations operations;
} devices[] = {
    {"null", DEVICE_NUMBER(1, 3), {.read = read_nothing, .write = discard}},
    {"zero", DEVICE_NUMBER(1, 5), {.read = read_zeros, .write = discard, .page = fresh_page}},
    {"full", DEVICE_NUMBER(1, 7), {.read = read_zeros, .write = refuse}},
    {"random", DEVICE_NUMBER(1, 8), {.read = read_random, .write = discard}},
    {"urandom", DEVICE_NUMBER(1, 9), {.read = read_random, .write = discard}},
    {"tty", DEVICE_TTY, {0}},
    {"ptmx", DEVICE_PTMX, {0}},
};

static const struct {
    const char *name, *target;
} links[] = {
    {"fd", "/proc/self/fd"},
    {"stdin", "/proc/self/fd/0"},
    {"stdout", "/proc/self/fd/1"},
    {"stderr", "/proc/self/fd/2"},
};

int device_open(uint32_t number, int flags, struct file **file)
{
    if (number == DEVICE_TTY)
        return terminal_open_controlling(flags, file);
    if (number == DEVICE_PTMX)
        return terminal_open_master(flags, file);
    if (number - DEVICE_FIRST_TERMINAL < TERMINAL_COUNT_MAX)
        return terminal_open_slave(number - DEVICE_FIRST_TERMINAL, flags, file);
    for (size_t i = 0; i < ARRAY_SIZE(devices); i++) {
        if (devices[i].number == number) {
            *file = file_create(&devices[i].operations, NULL, flags);
            return *file ? 0 : -ENOMEM;
        }
    }
    return -ENXIO;
}

static int next_terminal(const struct inode *directory, int from)
{
    (void)directory;
    for (int index = from; index < TERMINAL_COUNT_MAX; index++) {
        if (terminal_exists(index))
            return index;
    }
    return -1;
}

/* A terminal is a plain device node, and belongs to whoever last looked for it. */
static void refresh_terminal(struct inode *inode)
{
    inode->generator = NULL;
    inode->device = DEVICE_FIRST_TERMINAL + inode->subject;
    inode->user_id = caller_user_id();
    inode->group_id = caller_group_id();
}

static const struct generator terminal_generator = {.mode = S_IFCHR | 0620, .refresh = refresh_terminal};
static const struct generator terminals_generator = {
    .mode = S_IFDIR | 0755,
    .volume = VOLUME_TERMINALS,
    .child = &terminal_generator,
    .next = next_terminal,
};

void device_start(struct entry *dev)
{
    for (size_t i = 0; i < ARRAY_SIZE(devices); i++)
        fs_provide(dev, devices[i].name, S_IFCHR | DEFFILEMODE)->inode->device = devices[i].number;
    for (size_t i = 0; i < ARRAY_SIZE(links); i++)
        fs_provide_link(dev, links[i].name, links[i].target);
    if (!generator_mount(fs_provide(dev, "pts", terminals_generator.mode), &terminals_generator))
        panic("no memory for /dev/pts");
}
