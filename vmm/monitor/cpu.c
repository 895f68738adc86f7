/*
 * The table of answers that the guest gets from the CPUID instruction. It is made once, at boot, and kept in
 * the template, because asking KVM for it is slow.
 */
#include "cpu.h"

#include <cpuid.h>
#include <sys/ioctl.h>

#include "peer.h"
#include "vm.h"

enum {
    EAX,
    EBX,
    ECX,
    EDX
};

#define LEAF_XSAVE 0xd
#define LEAF_EXTENDED_FEATURES 0x80000001
#define XSAVE_UPPER_ZMM 7

/*
 * The instruction sets that a program in a snapshot may have detected and chosen to use, so that the next
 * host must have them too. A microcode update changes none of these.
 */
static const struct {
    uint32_t leaf, subleaf, output, mask;
} instruction_sets[CPU_FEATURE_WORDS] = {
    {1, 0, ECX,
     bit_SSE3 | bit_PCLMUL | bit_SSSE3 | bit_FMA | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 | bit_MOVBE |
         bit_POPCNT | bit_AES | bit_XSAVE | bit_AVX | bit_F16C | bit_RDRND},
    {7, 0, EBX,
     bit_FSGSBASE | bit_BMI | bit_AVX2 | bit_BMI2 | bit_AVX512F | bit_AVX512DQ | bit_ADX | bit_AVX512IFMA |
         bit_AVX512CD | bit_SHA | bit_AVX512BW | bit_AVX512VL},
    {7, 0, ECX,
     bit_AVX512VBMI | bit_AVX512VBMI2 | bit_GFNI | bit_VAES | bit_VPCLMULQDQ | bit_AVX512VNNI |
         bit_AVX512BITALG | bit_AVX512VPOPCNTDQ},
    {7, 0, EDX, 1u << 8 | 1u << 23}, /* AVX-512 VP2INTERSECT and FP16 */
    {7, 1, EAX, bit_AVXVNNI | bit_AVX512BF16},
    {LEAF_EXTENDED_FEATURES, 0, ECX, bit_LAHF_LM | bit_LZCNT | bit_SSE4a | bit_XOP | bit_FMA4},
};

static uint32_t host_cpuid(uint32_t leaf, uint32_t subleaf, int output)
{
    /* Inside a VM each `cpuid` is an exit, so the last answer is kept. */
    static uint32_t last_leaf, last_subleaf, outputs[4];
    if (leaf != last_leaf || subleaf != last_subleaf)
        __cpuid_count(leaf, subleaf, outputs[EAX], outputs[EBX], outputs[ECX], outputs[EDX]);
    last_leaf = leaf;
    last_subleaf = subleaf;
    return outputs[output];
}

static uint32_t host_features(int word)
{
    return host_cpuid(instruction_sets[word].leaf, instruction_sets[word].subleaf,
                      instruction_sets[word].output) &
           instruction_sets[word].mask;
}

static uint32_t host_xsave_last_offset(uint32_t xsave_mask)
{
    return xsave_mask >> XSAVE_UPPER_ZMM & 1 ? host_cpuid(LEAF_XSAVE, XSAVE_UPPER_ZMM, EBX) : 0;
}

/* Hides the features that would give the guest state that a reset does not restore. */
static void hide_features(struct kvm_cpuid_entry2 *leaf)
{
    const uint32_t monitor = 1u << 3, vmx = 1u << 5, x2apic = 1u << 21, svm = 1u << 2;
    const uint32_t pku = 1u << 3, shadow_stack = 1u << 7, la57 = 1u << 16, branch_tracking = 1u << 20;

    if (leaf->function == 1)
        leaf->ecx &= ~(monitor | vmx | x2apic);
    if (leaf->function == LEAF_EXTENDED_FEATURES)
        leaf->ecx &= ~svm;
    if (leaf->function == 7 && leaf->index == 0) {
        leaf->ecx &= ~(pku | shadow_stack | la57);
        leaf->edx &= ~branch_tracking;
    }
    if (leaf->function == LEAF_XSAVE && leaf->index == 0) {
        leaf->eax &= MACHINE_XSAVE_MASK;
        leaf->edx = 0;
    }
}

void cpu_describe(struct cpu_model *model)
{
    model->leaf_count = CPU_LEAVES_MAX;
    peer_must(ioctl(LINK_FD_KVM, KVM_GET_SUPPORTED_CPUID, &model->leaf_count), "list the CPU's features");

    uint32_t kept = 0;
    for (uint32_t i = 0; i < model->leaf_count; i++) {
        struct kvm_cpuid_entry2 leaf = model->leaves[i];
        if (leaf.function >> 28 == 4) /* leave out KVM's paravirtual features */
            continue;
        hide_features(&leaf);
        if (leaf.function == LEAF_XSAVE && leaf.index == 0)
            model->xsave_mask = leaf.eax;
        model->leaves[kept++] = leaf;
    }
    model->leaf_count = kept;

    for (int word = 0; word < CPU_FEATURE_WORDS; word++)
        model->features[word] = host_features(word);
    model->xsave_last_offset = host_xsave_last_offset(model->xsave_mask);
    if (!model->xsave_mask || !(host_cpuid(7, 0, EBX) & bit_FSGSBASE))
        peer_fault("this CPU lacks XSAVE or FSGSBASE, which the guest needs");
}

bool cpu_is_compatible(const struct cpu_model *model)
{
    for (int word = 0; word < CPU_FEATURE_WORDS; word++) {
        if (model->features[word] & ~host_features(word))
            return false;
    }
    return model->xsave_last_offset == host_xsave_last_offset(model->xsave_mask);
}

void cpu_install(const struct cpu_model *model)
{
    peer_must(ioctl(vm.vcpu_fd, KVM_SET_CPUID2, &model->leaf_count), "set the vCPU's features");
}
