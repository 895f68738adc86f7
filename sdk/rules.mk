# The Python package. Its extras are heavy, so the tests that need them have an environment of their own.
SDK_VENV := $(BUILD)/sdk-extras

$(SDK_VENV)/.ready: tests/sdk/requirements.txt
	@mk/make-venv $(CACHE) $< $(SDK_VENV)

.PHONY: lint-types-sdk
lint-types: lint-types-sdk
lint-types-sdk: $(SDK_VENV)/.ready
	$(Q)$(SDK_VENV)/bin/mypy --strict --cache-dir $(BUILD)/mypy/$@ --config-file sdk/mypy.ini \
		sdk/mayfly packaging/wheel_hook.py grader/formats/parquet.py $(wildcard examples/*.py)
	$(Q)$(SDK_VENV)/bin/mypy --strict --cache-dir $(BUILD)/mypy/$@-kattis --config-file sdk/mypy.ini \
		grader/formats/kattis_package
