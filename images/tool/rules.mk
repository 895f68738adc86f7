# What `mayfly image` needs at run time: its Python program, the Dockerfile parser, pip, the script that
# packs a layer, the definitions of the stock images, and the part of the builder that fetches a pinned archive.
IMAGE_PROGRAM := $(shell find images/tool -name '*.py')
IMAGE_SCRIPTS := $(shell find images/tool -name '*.sh')
STOCK_PARTS := images/data $(addprefix images/stock/,base tools python dev judge precompiled)
STOCK := $(LIBEXEC)/stock/sources.ini
IMAGE_TOOL := $(patsubst images/tool/%,$(LIBEXEC)/image/%,$(IMAGE_PROGRAM) $(IMAGE_SCRIPTS)) \
              $(LIBEXEC)/image/dockerfile.abi3.so $(LIBEXEC)/make-layer $(LIBEXEC)/pip.zip $(STOCK) \
              $(patsubst %,$(LIBEXEC)/image/builder/%.py,__init__ cache report sources)

all: $(IMAGE_TOOL)

# The tool never writes into its prefix, so it is compiled here.
$(LIBEXEC)/image/%.py: images/tool/%.py
	$(Q)install -Dm644 $< $@
	$(Q)/usr/bin/python3 -m compileall -q --invalidation-mode checked-hash $@

$(LIBEXEC)/image/%.sh: images/tool/%.sh
	$(Q)install -Dm644 $< $@

$(LIBEXEC)/image/builder/%.py: images/builder/%.py
	$(Q)install -Dm644 $< $@

# Copied whole, so that a file which was deleted from a definition goes too.
$(STOCK): $(shell find -L $(STOCK_PARTS)) images/sources.ini
	$(Q)rm -rf $(@D) && mkdir -p $(@D)
	$(Q)cp -RL $(STOCK_PARTS) images/sources.ini $(@D)

# Also makes $(BUILD)/dockerfile, a link into the build cache that holds the parser's LICENSE.
$(LIBEXEC)/image/dockerfile.abi3.so: images/sources.ini images/recipes/dockerfile/build.sh \
                                     $(if $(wildcard $(BUILD)/dockerfile/LICENSE),,FORCE)
	@mkdir -p $(@D)
	$(Q)built=$$($(BUILD_RECIPE) dockerfile) && ln -sfn "$$built" $(BUILD)/dockerfile
	$(Q)install -m644 $(BUILD)/dockerfile/dockerfile.abi3.so $@

$(LIBEXEC)/make-layer: images/make-layer
	$(Q)install -D $< $@

$(LIBEXEC)/pip.zip: $(GUEST_SDK)
	$(Q)install -Dm644 $(BUILD)/guest/sdk/pip.zip $@

.PHONY: lint-types-image
lint-types: lint-types-image
lint-types-image: $(VENV)/.ready
	$(Q)$(MYPY) $(IMAGE_PROGRAM) images/builder
