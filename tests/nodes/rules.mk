.PHONY: test-nodes
test-nodes: all $(VENV)/.ready ## Restart and cut off nodes behind nginx, in network namespaces (as root)
	$(VENV)/bin/pytest tests/nodes/check_cluster.py $(PYTEST_FLAGS)
