# The bare guest that the monitor's tests boot.
PUPPET := $(BUILD)/tests/puppet.bin
PUPPET_CPPFLAGS := -std=gnu11 -Iguest -ffreestanding

$(PUPPET): $(wildcard tests/guests/*.[chS]) tests/guests/puppet.ld guest/abi/machine.h
	$(call announce,CC,$@)
	$(Q)$(CC) $(PUPPET_CPPFLAGS) $(WARNINGS) -O2 -fpie -mgeneral-regs-only -mno-red-zone \
		-fno-stack-protector -fcf-protection=none -fno-tree-loop-distribute-patterns -nostdlib -static \
		-Wl,-T,tests/guests/puppet.ld,--build-id=none \
		$(filter %.c %.S,$^) -o $(@:.bin=.elf)
	$(Q)$(OBJCOPY) -O binary $(@:.bin=.elf) $@

test-programs: $(PUPPET)
tidy/tests/guests/%: TIDY_FLAGS = $(PUPPET_CPPFLAGS)
