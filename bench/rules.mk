# The benchmark harness. `make bench BENCH_FLAGS=--help` lists its sections and options.
BENCH_DRIVER := $(BUILD)/bench/driver
BENCH_VENV := $(BUILD)/bench/environment

$(BENCH_DRIVER): $(call host_objects,bench/driver.c) $(LIBMAYFLY)
	$(call announce,LINK,$@)
	$(Q)$(CC) $(HOST_CFLAGS) $(LDFLAGS) $^ $(LIBMAYFLY_LIBS) -o $@

$(BENCH_VENV)/.ready: bench/requirements.txt
	@mk/make-venv $(CACHE) $< $(BENCH_VENV)

.PHONY: bench lint-types-bench
bench: all $(BENCH_DRIVER) $(BENCH_VENV)/.ready ## Measure Mayfly beside its baselines, into build/bench/
	@$(BENCH_VENV)/bin/python -B -m bench --build $(BUILD) $(BENCH_FLAGS)

test-programs: $(BENCH_DRIVER)

lint-types: lint-types-bench
lint-types-bench: $(VENV)/.ready
	$(Q)$(MYPY) --config-file bench/mypy.ini bench
