# The tests in extras/ import LangGraph, Ray and pyarrow, so only the package's own environment collects them.
# Ray likes to look around the network, so they get one that has only loopback.
KVM_TESTS += test-sdk-extras
test-programs: $(SDK_VENV)/.ready

.PHONY: test-sdk-extras
test-sdk-extras: all $(SDK_VENV)/.ready
	bwrap --dev-bind / / --unshare-net $(SDK_VENV)/bin/pytest tests/sdk/extras $(PYTEST_FLAGS)
