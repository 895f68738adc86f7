# The second lane: Debian's kernel under QEMU's emulation, whose /dev/kvm behaves as hardware KVM does.
QEMU_KERNEL := $(CACHE)/qemu-kernel
QEMU_TESTS ?= tests/monitor tests/qemu

.PHONY: test-qemu
test-qemu: all monitor-test-programs ## Run the monitor's tests on emulated hardware KVM
	@tests/qemu/fetch-kernel $(QEMU_KERNEL)
	@tests/qemu/run $(QEMU_KERNEL) $(BUILD) $(VENV)/bin/pytest -p no:cacheprovider $(QEMU_TESTS)

EXTRA_TESTS += test-qemu
