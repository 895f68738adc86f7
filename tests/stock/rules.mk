# These tests download and build gigabytes, so only this target collects them. The images are kept, in the
# MAYFLY_HOME that you set or else in the build.
STOCK_HOME := $(abspath $(or $(MAYFLY_HOME),$(BUILD)/stock-home))

.PHONY: test-stock
test-stock: all $(VENV)/.ready ## Install the images dev and judge, and run real programs in them
	MAYFLY_STOCK_HOME=$(STOCK_HOME) $(VENV)/bin/pytest tests/stock --timeout=3600 $(PYTEST_FLAGS)
