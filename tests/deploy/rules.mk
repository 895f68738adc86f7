# The container image and the Helm chart. Their tools are large, so the files here are not named test_*.
DEPLOY_TOOLS = $(CACHE)/deploy-tools/$*
PROMTOOL := $(abspath $(BUILD))/promtool/usr/bin/promtool

# Only unpacked, since installing the package that older releases keep it in would start a Prometheus.
$(PROMTOOL):
	$(call announce,DEB,$@)
	$(Q)cd $(BUILD)/promtool && { apt-get download -qq promtool || apt-get download -qq prometheus; } 2>log \
		|| { cat log >&2; exit 1; }
	$(Q)cd $(BUILD)/promtool && dpkg-deb --extract *.deb . && rm *.deb

.PHONY: test-chart test-cluster test-container
test-chart: all $(PROMTOOL) ## Start the server as the Helm chart does, and test its alerts; it needs micromamba
test-cluster: ## Install the chart on a real Kubernetes control plane; it needs micromamba
test-cluster: ENCLOSED = bwrap --dev-bind / / --unshare-net --unshare-pid --die-with-parent
test-chart test-cluster: test-%: $(VENV)/.ready
	@mk/toolchains/install $(DEPLOY_TOOLS) tests/deploy/$*-tools.txt
	PATH=$(DEPLOY_TOOLS)/bin:$(dir $(PROMTOOL)):$$PATH $(ENCLOSED) $(VENV)/bin/pytest tests/deploy/check_$*.py

test-container: all $(VENV)/.ready ## Build the container image and run it with no privileges; it needs root
	@mk/install-packages test container
	MAYFLY_BUILD_CACHE=$(CACHE) $(VENV)/bin/pytest --timeout=3600 tests/deploy/check_container.py
