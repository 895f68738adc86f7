# Other people's test suites in the guest, against the same files on the host.
CONFORMANCE = PYTHONPATH=tests /usr/bin/python3 -B -m conformance --build $(BUILD) --cache $(CACHE)

.PHONY: conformance lint-types-conformance
conformance: all ## Run CPython's, git's and Go's own tests in the guest; SUITES=... and MODULES=... select
	@mk/install-packages test
	$(Q)$(CONFORMANCE) $(CONFORMANCE_FLAGS) $(SUITES:%=--suite=%) $(MODULES:%='%')

lint-types: lint-types-conformance
lint-types-conformance: $(VENV)/.ready
	$(Q)$(MYPY) --ignore-missing-imports --exclude 'test_.*\.py' tests/conformance

.PHONY: stress
stress: all ## Run stress-ng's stressors in the guest; STRESSORS=... selects
	@mk/install-packages test
	$(Q)PYTHONPATH=tests /usr/bin/python3 -B -m conformance.stress --build $(BUILD) --cache $(CACHE) \
		$(STRESS_FLAGS) $(STRESSORS)
