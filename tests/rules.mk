# Tests are laid out like the source. A folder's rules.mk adds its cmocka programs to UNIT_TESTS, and whatever
# else its tests need to `test-programs`; pytest finds the rest. Further targets go in EXTRA_TESTS, or in
# KVM_TESTS if they need /dev/kvm. Those run side by side, after pytest.
HAS_KVM := $(shell test -r /dev/kvm -a -w /dev/kvm && echo yes)
include $(wildcard tests/*/rules.mk)

# How many files of pytest's tests run at once.
TEST_WORKERS ?= 2

.PHONY: test test-build test-programs test-unit test-python
test: ## Build everything and run all the tests
	@mk/install-packages build test
	@$(MAKE) --no-print-directory test-build
	$(if $(HAS_KVM),@+$(MAKE) --no-print-directory -j1 test-unit test-python)
	@$(MAKE) --no-print-directory --output-sync=target $(EXTRA_TESTS) $(if $(HAS_KVM),$(KVM_TESTS))
	$(if $(HAS_KVM),,@echo 'This machine has no usable /dev/kvm, so only the tests that need none were run.')

test-build: all $(if $(HAS_KVM),data-image) test-programs
test-programs: $(UNIT_TESTS) $(VENV)/.ready

test-unit: all $(UNIT_TESTS)
	@set -e; for program in $(UNIT_TESTS); do MAYFLY_HOME=$(CURDIR)/$(BUILD)/test-home $$program; done

test-python: all test-programs
	$(VENV)/bin/pytest --numprocesses=$(TEST_WORKERS) --dist=loadfile --durations=20 $(PYTEST_FLAGS)
