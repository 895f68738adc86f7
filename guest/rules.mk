# The guest kernel: a flat file, linked at its place in the direct map.
KERNEL := $(SHARE)/kernel.bin
KERNEL_SOURCES := $(wildcard guest/*/*.c guest/*/*/*.c guest/*/*.S)
KERNEL_OBJECTS := $(patsubst guest/%,$(BUILD)/kernel/%.o,$(basename $(KERNEL_SOURCES)))
KERNEL_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -U_FORTIFY_SOURCE -Iguest -I$(BUILD)/kernel

# Traps nest on the kernel's stack, so it has no red zone; it leaves the user's vector registers alone.
KERNEL_CFLAGS := $(KERNEL_CPPFLAGS) $(WARNINGS) -O2 -g -ffreestanding -fbuiltin -fpie -mno-red-zone \
	-mgeneral-regs-only -fno-stack-protector -fno-asynchronous-unwind-tables -fcf-protection=none \
	-fno-strict-aliasing -fno-delete-null-pointer-checks -fno-tree-loop-distribute-patterns

$(BUILD)/kernel/%.o: guest/%.c
	$(call announce,CC,$<)
	$(Q)$(CC) $(KERNEL_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/kernel/%.o: guest/%.S
	$(call announce,AS,$<)
	$(Q)$(CC) $(KERNEL_CPPFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/kernel/syscall_names.h:
	$(call announce,GEN,$@)
	$(Q)$(CC) -E -dM -include asm/unistd.h - </dev/null | sed -n 's/^#define __NR_\(.*\) \([0-9]*\)$$/[\2] = "\1",/p' >$@

$(BUILD)/kernel/arch/syscall.o tidy/guest/arch/syscall.c: $(BUILD)/kernel/syscall_names.h

$(BUILD)/kernel/kernel.ld: guest/arch/kernel.ld guest/abi/machine.h
	$(call announce,GEN,$@)
	$(Q)$(CC) -E -P -x assembler-with-cpp -Iguest $< -o $@

$(BUILD)/kernel/kernel.elf: $(BUILD)/kernel/kernel.ld $(KERNEL_OBJECTS)
	$(call announce,LD,$@)
	$(Q)$(LD) -static --no-relax --no-warn-rwx-segments -T $^ -o $@

$(KERNEL): $(BUILD)/kernel/kernel.elf
	$(call announce,COPY,$@)
	$(Q)objcopy -O binary $< $@

all: $(KERNEL)

tidy/guest/%: TIDY_FLAGS = $(KERNEL_CPPFLAGS) -ffreestanding
