/* What kind of processor the guest is shown, and what it needs of the one that it is restored on. */
#ifndef MONITOR_CPU_H
#define MONITOR_CPU_H

#include <linux/kvm.h>
#include <stdbool.h>
#include <stdint.h>

#define CPU_LEAVES_MAX 128
#define CPU_FEATURE_WORDS 6

/* Stored in snapshots. */
struct cpu_model {
    /*
     * The instruction sets of the host that took the snapshot. They are recorded apart from the leaves below,
     * because under PVM `cpuid` shows the guest the host's own answers.
     */
    uint32_t features[CPU_FEATURE_WORDS];
    uint32_t xsave_mask;
    uint32_t xsave_last_offset; /* AMD and Intel lay out the same vector registers differently */

    /* Laid out as struct kvm_cpuid2. */
    uint32_t leaf_count, padding;
    struct kvm_cpuid_entry2 leaves[CPU_LEAVES_MAX];
};

/* Describes this host. Needs /dev/kvm. */
void cpu_describe(struct cpu_model *model);

bool cpu_is_compatible(const struct cpu_model *model);

/* Gives the model to the vCPU, before it first runs. */
void cpu_install(const struct cpu_model *model);

#endif
