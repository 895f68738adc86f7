STEADINESS_SAMPLES ?= 2000
STEADINESS_SEED ?= 1

.PHONY: test-steadiness lint-types-steadiness
test-steadiness: all ## Grade 2,000 samples idle, on a busy core and stopped at random, and compare the verdicts
	MAYFLY_HOME=$(CURDIR)/$(BUILD)/test-home PYTHONPATH=tests python3 -B tests/grade/steadiness.py \
		$(BUILD)/bin/mayfly $(STEADINESS_SAMPLES) $(STEADINESS_SEED)

lint-types: lint-types-steadiness
lint-types-steadiness: $(VENV)/.ready
	$(Q)MYPYPATH=tests $(MYPY) tests/grade/steadiness.py
