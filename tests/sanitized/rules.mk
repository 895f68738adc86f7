# A second build of all host code, under ASan and UBSan, and the tests that exercise the most of it.
SANITIZED_BUILD := $(BUILD)/sanitized
SANITIZED_CFLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
UNSEALED := -Wl,--wrap=jail_seal tests/sanitized/unsealed.c
SANITIZED_TESTS ?= $(addprefix tests/monitor/test_,machine.py hostile.py snapshot.py) tests/qemu \
	tests/run/test_cases.py tests/serve/test_e2b_files.py tests/serve/test_http.py tests/serve/test_mcp.py \
	tests/serve/test_judge0.py tests/serve/test_e2b_templates_kept.py tests/serve/test_ports.py \
	$(addprefix tests/serve/test_e2b_,terminals.py users.py watch.py)

.PHONY: test-sanitized sanitized-tests
test-sanitized: ## Run the unit tests and some end-to-end tests under ASan and UBSan
	@$(MAKE) --no-print-directory BUILD=$(SANITIZED_BUILD) CFLAGS='$(SANITIZED_CFLAGS)' VENV=$(VENV) \
		MONITOR_LDFLAGS='$(UNSEALED)' PROXY_LDFLAGS='$(UNSEALED)' sanitized-tests

sanitized-tests: test-unit $(PUPPET) $(VENV)/.ready
	MAYFLY_TEST_BUILD=$(BUILD) $(VENV)/bin/pytest $(SANITIZED_TESTS)

KVM_TESTS += test-sanitized
