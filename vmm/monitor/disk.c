/*
 * The file is mapped shared, so its pages are the host's page cache, which the host writes out and drops as
 * it sees fit. A write through a mapping has no way to report a full disk, so blocks are reserved before
 * they are granted. Slots cover exactly the grant, and that is what holds the guest to its quota.
 *
 * A VM that has a disk is never reset. The file goes when the monitor does.
 */
#include "disk.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "memory.h"
#include "peer.h"

/* A grant adds at least this share of what the guest already has, so that there are few slots. */
#define STEP_SHARE 8
#define STEP_MIN (4 * MACHINE_CHUNK_SIZE)

#define SMALL_PAGES_SIZE MACHINE_CHUNK_SIZE

struct disk disk;

/*
 * Huge pages make bulk writes quick, where the file system has them. Linux stops giving them to a mapping
 * whose faults keep missing the cache, unless it is said to be read in order. The start of the disk has
 * neither huge pages nor reading ahead, so that a few small files take little of the cache.
 */
static void advise(void)
{
    madvise(disk.host, disk.limit, MADV_RANDOM);
    if (disk.limit <= SMALL_PAGES_SIZE)
        return;
    madvise(disk.host + SMALL_PAGES_SIZE, disk.limit - SMALL_PAGES_SIZE, MADV_SEQUENTIAL);
    madvise(disk.host + SMALL_PAGES_SIZE, disk.limit - SMALL_PAGES_SIZE, MADV_HUGEPAGE);
}

void disk_init(uint64_t limit)
{
    signal(SIGXFSZ, SIG_IGN);
    peer_must(ftruncate(LINK_FD_DISK, limit), "make a file as large as the disk");

    /* This holds a monitor that its guest has taken over to the quota too. */
    peer_must(setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, limit}), "limit the size of the disk");

    disk = (struct disk){.host = memory_reserve(limit), .limit = limit};
    peer_must((long)mmap(disk.host, limit, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, LINK_FD_DISK, 0),
              "map the disk");
    advise();
}

/* Where the file system cannot reserve blocks, a full disk comes to light only in disk_fail. */
static bool reserve(uint64_t size)
{
    if (TEMP_FAILURE_RETRY(fallocate(LINK_FD_DISK, 0, disk.size, size)) == 0 || errno == EOPNOTSUPP)
        return true;

    /* The attempt may have taken all the blocks that the host had left. */
    int error = errno;
    fallocate(LINK_FD_DISK, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, disk.size, size);
    errno = error;
    return false;
}

static uint64_t within_limit(uint64_t more)
{
    more = ram_round_up(more, MACHINE_CHUNK_SIZE);
    return more < disk.limit - disk.size ? more : disk.limit - disk.size;
}

bool disk_grant(uint64_t size)
{
    uint64_t needed = size > disk.size ? within_limit(size - disk.size) : 0;
    if (!needed)
        return true;
    uint64_t step = within_limit(disk.size / STEP_SHARE > STEP_MIN ? disk.size / STEP_SHARE : STEP_MIN);
    while (step > needed && !reserve(step))
        step = step / MACHINE_CHUNK_SIZE / 2 * MACHINE_CHUNK_SIZE;
    if (step <= needed && !reserve(step = needed))
        return false;
    memory_add(MACHINE_DISK + disk.size, disk.host + disk.size, step, 0);
    disk.size += step;
    return true;
}

void disk_fail(void)
{
    peer_fault("the host's disk is full or failing, so the VM's files could not be kept on it");
}
