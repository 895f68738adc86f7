# The portable runner, on Pythons that are not Mayfly's own.
OTHER_PYTHONS = PYTHONPATH=tests /usr/bin/python3 -B -m $(1) --build $(BUILD) --cache $(CACHE)

.PHONY: test-debian-python test-pythons bigcodebench lint-types-pythons
KVM_TESTS += test-debian-python
test-debian-python: all $(VENV)/.ready
	$(Q)$(call OTHER_PYTHONS,pythons) --python=debian --quick

test-pythons: all $(VENV)/.ready ## Test running and grading on Python 3.8 to 3.14 (needs micromamba); PYTHONS=... selects
	$(Q)$(call OTHER_PYTHONS,pythons) $(PYTHONS:%=--python=%) $(PYTEST_FLAGS)

bigcodebench: all ## Compare BigCodeBench's reference solutions in their own image and on the host (needs micromamba)
	$(Q)$(call OTHER_PYTHONS,pythons.bigcodebench) $(MAYFLY_DATASETS)/bigcodebench $(TASKS)

lint-types: lint-types-pythons
lint-types-pythons: $(VENV)/.ready
	$(Q)MYPYPATH=tests $(MYPY) --exclude 'check_.*\.py' tests/pythons
