# CPython's regression suite in the guest, against the same build on the host.
CONFORMANCE = PYTHONPATH=tests /usr/bin/python3 -B -m conformance --build $(BUILD) --cache $(CACHE)

.PHONY: conformance lint-types-conformance
conformance: all ## Run CPython's test suite in the guest; MODULES="test_os ..." selects
	@mk/install-packages test
	$(Q)$(CONFORMANCE) $(CONFORMANCE_FLAGS) $(MODULES)

lint-types: lint-types-conformance
lint-types-conformance: $(VENV)/.ready
	$(Q)$(MYPY) --ignore-missing-imports --exclude 'test_.*\.py' tests/conformance
