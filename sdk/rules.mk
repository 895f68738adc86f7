# The Python package. Its extras are heavy, so the tests that need them have an environment of their own.
SDK_VENV := $(BUILD)/sdk-extras

$(SDK_VENV)/.ready: tests/sdk/requirements.txt
	@mk/make-venv $(CACHE) $< $(SDK_VENV)

# `mayfly sandbox` runs a copy of the package, which is installed with the command.
all: $(patsubst sdk/%,$(LIBEXEC)/sandbox/%,$(wildcard sdk/mayfly/*.py)) $(LIBEXEC)/sandbox/__main__.py

$(LIBEXEC)/sandbox/mayfly/%.py: sdk/mayfly/%.py
	$(Q)install -Dm644 $< $@

$(LIBEXEC)/sandbox/__main__.py: frontends/cli/sandbox.py
	$(Q)install -Dm644 $< $@

.PHONY: lint-types-sdk
lint-types: lint-types-sdk
lint-types-sdk: $(SDK_VENV)/.ready
	$(Q)$(SDK_VENV)/bin/mypy --strict --cache-dir $(BUILD)/mypy/$@ --config-file sdk/mypy.ini \
		sdk/mayfly frontends/cli/sandbox.py packaging/wheel_hook.py grader/formats/parquet.py $(wildcard examples/*.py)
	$(Q)$(SDK_VENV)/bin/mypy --strict --cache-dir $(BUILD)/mypy/$@-kattis --config-file sdk/mypy.ini \
		grader/formats/kattis_package
