/*
 * Restartable sequences, as rseq(2) has them. The CPU's number never changes, so all that is left is to abort
 * a sequence that another task or a signal handler breaks into.
 */
#include "memory/space.h"
#include "task/process.h"

#include <linux/rseq.h>

#define AREA_SIZE_MIN 32
#define AREA_ALIGNMENT 32

void sequence_abort(struct frame *frame)
{
    uint64_t *user_link = (uint64_t *)((char *)current->sequence + offsetof(struct rseq, rseq_cs)), address;
    struct rseq_cs section;
    uint32_t signature;
    if (user_copy(&address, user_link, sizeof address) || !address)
        return;
    if (user_copy(&section, (void *)address, sizeof section) ||
        user_copy(user_link, &(uint64_t){0}, sizeof address))
        process_exit(SIGSEGV);
    if (frame->rip - section.start_ip >= section.post_commit_offset)
        return;
    if (section.abort_ip >= USER_END ||
        user_copy(&signature, (uint32_t *)section.abort_ip - 1, sizeof signature) ||
        signature != current->sequence_signature)
        process_exit(SIGSEGV);
    frame->rip = section.abort_ip;
}

SYSCALL(rseq, struct rseq *area, uint32_t size, int flags, uint32_t signature)
{
    bool leaves = flags == RSEQ_FLAG_UNREGISTER;
    if ((flags && !leaves) || size < AREA_SIZE_MIN || (uintptr_t)area % AREA_ALIGNMENT)
        return -EINVAL;
    if (leaves || current->sequence) {
        if (area != current->sequence || size != current->sequence_size)
            return -EINVAL;
        if (signature != current->sequence_signature)
            return -EPERM;
        if (!leaves)
            return -EBUSY;
    }
    const int32_t cpu_ids[] = {0, leaves ? RSEQ_CPU_ID_UNINITIALIZED : 0};
    if (user_copy(area, cpu_ids, sizeof cpu_ids))
        return -EFAULT;
    current->sequence = leaves ? NULL : area;
    current->sequence_size = size;
    current->sequence_signature = signature;
    return 0;
}
