# The runner and its Python package, packed as the layer that lies over every image with a runner.
RUNNER := $(BUILD)/guest/runner/runner
RUNNER_LAYER := $(SHARE)/layers/runner.erofs
RUNNER_TREE := $(BUILD)/guest/runner/tree
RUNNER_PACKAGES := usr/lib/python3.13/site-packages
RUNNER_OBJECTS := $(patsubst python-embed/%.c,$(BUILD)/guest/runner/%.o,$(wildcard python-embed/*.c))
RUNNER_PYTHON := $(shell find python-embed/mayfly_guest -name '*.py' -o -name '*.js')
NODE_ADDON := mayfly_guest/languages/node_reseed.node
RUNNER_SDK := $(BUILD)/guest/sdk
RUNNER_CPPFLAGS := -std=gnu11 -Iguest -isystem $(RUNNER_SDK)/include/python3.13

all: $(RUNNER_LAYER)

$(BUILD)/guest/runner/%.o: python-embed/%.c $(wildcard python-embed/*.h) guest/abi/protocol.h $(GUEST_SDK)
	$(call announce,CC,$<)
	$(Q)$(RUNNER_SDK)/bin/cc $(RUNNER_CPPFLAGS) $(WARNINGS) -O2 -DNDEBUG -fno-plt -c $< -o $@

$(RUNNER): $(RUNNER_OBJECTS)
	$(call announce,LINK,$@)
	$(Q)$(RUNNER_SDK)/bin/cc $^ $$($(RUNNER_SDK)/bin/python-flags --ldflags) -o $@

$(BUILD)/guest/runner/$(NODE_ADDON): python-embed/$(NODE_ADDON:.node=.c) $(GUEST_SDK)
	$(call announce,CC,$<)
	$(Q)$(RUNNER_SDK)/bin/cc $(WARNINGS) -O2 -s -shared -fPIC -nostdlib -fno-stack-protector $< -o $@

$(RUNNER_LAYER): $(RUNNER) $(RUNNER_PYTHON) $(BUILD)/guest/runner/$(NODE_ADDON) images/make-layer
	$(call announce,LAYER,$@)
	$(Q)rm -rf $(RUNNER_TREE)
	$(Q)install -Ds $(RUNNER) $(RUNNER_TREE)/usr/libexec/mayfly/runner
	$(Q)for file in $(RUNNER_PYTHON:python-embed/%=%); do \
		install -Dm644 python-embed/$$file $(RUNNER_TREE)/$(RUNNER_PACKAGES)/$$file; done
	$(Q)cp $(BUILD)/guest/runner/$(NODE_ADDON) $(RUNNER_TREE)/$(RUNNER_PACKAGES)/$(NODE_ADDON)
	$(Q)PYTHONHASHSEED=0 $(RUNNER_SDK)/bin/python3 -B -m compileall -q --invalidation-mode unchecked-hash \
		-s $(RUNNER_TREE) -p / $(RUNNER_TREE)/$(RUNNER_PACKAGES)
	$(Q)chmod -R go-w,a+rX $(RUNNER_TREE)
	$(Q)images/make-layer $(RUNNER_TREE) $@

# The portable runner and the same package, for an image that has a Python of its own. That Python compiles them.
PORTABLE_LAYER := $(SHARE)/layers/portable.erofs
PORTABLE_TREE := $(BUILD)/guest/runner/portable
PORTABLE_PYTHON := $(shell find python-embed/portable -name '*.py')

all: $(PORTABLE_LAYER)

$(PORTABLE_LAYER): $(PORTABLE_PYTHON) $(RUNNER_PYTHON) $(BUILD)/guest/runner/$(NODE_ADDON) images/make-layer
	$(call announce,LAYER,$@)
	$(Q)rm -rf $(PORTABLE_TREE) && mkdir -p $(PORTABLE_TREE)/.mayfly
	$(Q)cd python-embed && cp --parents $(RUNNER_PYTHON:python-embed/%=%) $(abspath $(PORTABLE_TREE))/.mayfly
	$(Q)cd python-embed/portable && \
		cp --parents $(PORTABLE_PYTHON:python-embed/portable/%=%) $(abspath $(PORTABLE_TREE))/.mayfly
	$(Q)cp $(BUILD)/guest/runner/$(NODE_ADDON) $(PORTABLE_TREE)/.mayfly/$(NODE_ADDON)
	$(Q)chmod -R u=rwX,go=rX $(PORTABLE_TREE)
	$(Q)images/make-layer $(PORTABLE_TREE) $@

tidy/python-embed/%: TIDY_FLAGS = $(RUNNER_CPPFLAGS) -DNDEBUG -nostdlibinc \
	-isystem $$(dirname $$(readlink -f $(RUNNER_SDK)/bin/cc))/../usr/include
lint-tidy: $(GUEST_SDK)

.PHONY: lint-types-runner
lint-types: lint-types-runner
lint-types-runner: $(VENV)/.ready
	$(Q)MYPYPATH=python-embed/stubs $(MYPY) --python-version 3.13 --config-file python-embed/mypy.ini \
		python-embed/mayfly_guest python-embed/portable/mayfly_runner
