# Tests are laid out like the source. A folder's rules.mk adds its cmocka programs to UNIT_TESTS, and whatever
# else its tests need to `test-programs`; pytest finds the rest.
include $(wildcard tests/*/rules.mk)

.PHONY: test test-programs test-unit test-python
test: ## Build everything and run all the tests
	@mk/install-packages build test
	@$(MAKE) --no-print-directory all images test-programs
	@$(MAKE) --no-print-directory -j1 test-unit test-python $(EXTRA_TESTS)

test-programs: $(UNIT_TESTS) $(VENV)/.ready

test-unit: all $(UNIT_TESTS)
	@set -e; for program in $(UNIT_TESTS); do MAYFLY_HOME=$(CURDIR)/$(BUILD)/test-home $$program; done

test-python: all test-programs
	$(VENV)/bin/pytest $(PYTEST_FLAGS)
