# The Intel lane: the distribution's kernel under Bochs, whose emulated processor runs kvm-intel.
INTEL_FORMATS ?= compacted uncompacted
INTEL_TESTS ?= tests/qemu tests/monitor

.PHONY: test-intel lint-types-intel
test-intel: ## Run the monitor's tests on emulated Intel KVM, in both XSAVE formats
	@mk/install-packages build intel
	@$(MAKE) --no-print-directory all monitor-test-programs
	@tests/qemu/fetch-kernel $(QEMU_KERNEL)
	@set -e; for format in $(INTEL_FORMATS); do \
		echo "The Intel lane, with the $$format XSAVE format. Its kernel takes a few minutes to boot."; \
		tests/intel/run $(QEMU_KERNEL) $(BUILD) $$format $(INTEL_TESTS); \
	done

lint-types: lint-types-intel
lint-types-intel: $(VENV)/.ready
	$(Q)$(MYPY) tests/intel
