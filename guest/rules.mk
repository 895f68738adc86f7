# The guest kernel: a flat file, linked at its place in the direct map.
KERNEL := $(SHARE)/kernel.bin
KERNEL_SOURCES := $(filter-out $(if $(KERNEL_TRACE),,guest/order/%),$(wildcard guest/*/*.c guest/*/*/*.c guest/*/*.S))
KERNEL_OBJECTS := $(patsubst guest/%,$(BUILD)/kernel/%.o,$(basename $(KERNEL_SOURCES)))
KERNEL_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -U_FORTIFY_SOURCE -Iguest -I$(BUILD)/kernel

# Traps nest on the kernel's stack, so it has no red zone; it leaves the user's vector registers alone.
KERNEL_CFLAGS := $(KERNEL_CPPFLAGS) $(WARNINGS) -O2 -g -ffreestanding -fbuiltin -fpie -mno-red-zone \
	-mgeneral-regs-only -fno-stack-protector -fno-asynchronous-unwind-tables -fcf-protection=none \
	-fno-strict-aliasing -fno-delete-null-pointer-checks -fno-tree-loop-distribute-patterns \
	-ffunction-sections $(if $(KERNEL_TRACE),-pg -mfentry)

$(BUILD)/kernel/%.o: guest/%.c
	$(call announce,CC,$<)
	$(Q)$(CC) $(KERNEL_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/kernel/%.o: guest/%.S
	$(call announce,AS,$<)
	$(Q)$(CC) $(KERNEL_CPPFLAGS) -MMD -MP -c $< -o $@

SYSCALL_HEADERS := $(BUILD)/kernel/syscall_numbers.h $(BUILD)/kernel/syscall_names.h
$(SYSCALL_HEADERS) &: images/sources.ini images/recipes/system_calls/build.sh
	$(call announce,GEN,$(SYSCALL_HEADERS))
	$(Q)built=$$($(BUILD_RECIPE) system_calls) && cp "$$built"/*.h $(@D)

$(KERNEL_OBJECTS): guest/rules.mk | $(SYSCALL_HEADERS)
lint-tidy: $(SYSCALL_HEADERS)

$(BUILD)/kernel/kernel.ld: guest/arch/kernel.ld guest/abi/machine.h guest/order/functions.txt
	$(call announce,GEN,$@)
	$(Q)sed 's/.*/*(.text.& .text.&.*)/' guest/order/functions.txt >$(@D)/order.ld
	$(Q)$(CC) -E -P -x assembler-with-cpp -Iguest -I$(@D) $< -o $@

# The kernel is linked twice, because the tables for a panic's backtrace are made from the linked code.
$(BUILD)/kernel/backtrace_tables.o: guest/arch/backtrace_tables.py $(BUILD)/kernel/without_tables.elf
	$(call announce,GEN,$@)
	$(Q)python3 $^ >$(@:.o=.s)
	$(Q)$(CC) -c $(@:.o=.s) -o $@

$(BUILD)/kernel/kernel.elf: $(BUILD)/kernel/backtrace_tables.o
$(BUILD)/kernel/kernel.elf $(BUILD)/kernel/without_tables.elf: $(BUILD)/kernel/kernel.ld $(KERNEL_OBJECTS)
	$(call announce,LD,$@)
	$(Q)$(LD) -static --no-relax $(if $(KERNEL_TRACE),--wrap=clock_park --wrap=agent_process_exiting) -T $^ -o $@

$(KERNEL): $(BUILD)/kernel/kernel.elf
	$(call announce,COPY,$@)
	$(Q)$(OBJCOPY) -O binary $< $@

all: $(KERNEL)

.PHONY: system-call-table
system-call-table: $(BUILD)/kernel/kernel.elf ## Rewrite docs/system-calls.md from the kernel's marks
	$(Q)python3 guest/arch/system_call_table.py $(BUILD)/kernel/syscall_numbers.h $< \
		>$(BUILD)/kernel/system-calls.md
	$(Q)cp $(BUILD)/kernel/system-calls.md docs/

# A cold start pays for each page that it touches, so the functions that every job runs are linked together.
# A list that is out of date costs only that speed.
.PHONY: kernel-order
kernel-order: ## Record which of the kernel's functions a small job runs, to link them together
	$(Q)$(MAKE) --no-print-directory BUILD=$(BUILD)/traced KERNEL_TRACE=1 all
	$(Q)guest/order/list-functions $(BUILD)/traced >$(BUILD)/traced/functions.txt
	$(Q)cp $(BUILD)/traced/functions.txt guest/order/

tidy/guest/%: TIDY_FLAGS = $(KERNEL_CPPFLAGS) -ffreestanding

.PHONY: lint-types-guest
lint-types: lint-types-guest
lint-types-guest: $(VENV)/.ready
	$(Q)$(MYPY) guest/arch/backtrace_tables.py guest/arch/system_call_table.py
