# Formatting, linting and type checks. `make lint ONLY=vmm/` limits them to paths that start so.
tracked = $(wildcard $(shell git ls-files -co --exclude-standard $(foreach glob,$(1),$(foreach path,$(or $(ONLY),./),'$(path)$(glob)'))))

# A folder whose C needs other flags sets them with `tidy/FOLDER/%: TIDY_FLAGS = ...`.
TIDY_FLAGS = $(HOST_CPPFLAGS)
tidy/%: FORCE
	$(Q)mk/tidy $(CACHE) $* $(TIDY_FLAGS)

# A folder with Python source adds a target that runs $(MYPY) on it to `lint-types`.
MYPY = $(VENV)/bin/mypy --strict --cache-dir $(BUILD)/mypy/$@

.PHONY: FORCE lint lint-format lint-tidy lint-python lint-types format
lint: lint-format lint-tidy lint-python lint-types ## Run clang-format, clang-tidy, ruff and mypy

lint-format:
	$(Q)echo $(call tracked,*.c *.h) | xargs -r clang-format --dry-run --Werror

lint-tidy:
	$(Q)$(MAKE) --no-print-directory --silent --keep-going FORCE $(addprefix tidy/,$(call tracked,*.c))

lint-python: $(VENV)/.ready
	$(Q)$(VENV)/bin/ruff check --quiet $(ONLY)
	$(Q)$(VENV)/bin/ruff format --quiet --check $(ONLY)

format: $(VENV)/.ready ## Reformat the C and Python sources
	$(Q)echo $(call tracked,*.c *.h) | xargs -r clang-format -i
	$(Q)$(VENV)/bin/ruff format --quiet $(ONLY)
