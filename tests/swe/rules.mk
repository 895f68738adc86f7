# The swebench package is heavy, so it has an environment of its own. Version 5 is kept apart, and laid over it.
SWEBENCH_VENV := $(BUILD)/swebench
test-programs: $(BUILD)/swebench-5/.ready

$(SWEBENCH_VENV)/.ready: tests/swe/requirements.txt
	@mk/make-venv $(CACHE) $< $(SWEBENCH_VENV)

$(BUILD)/swebench-5/.ready: $(SWEBENCH_VENV)/.ready tests/swe/rules.mk
	$(Q)$(SWEBENCH_VENV)/bin/pip install --quiet --no-deps --upgrade --target $(@D) swebench==5.0.2
	$(Q)touch $@
