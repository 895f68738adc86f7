# What `mayfly image` needs at run time: its Python program, pip, and the script that packs a layer.
IMAGE_PROGRAM := $(wildcard images/tool/*.py images/tool/mayfly_image/*.py)
IMAGE_TOOL := $(IMAGE_PROGRAM:images/tool/%=$(LIBEXEC)/image/%) $(LIBEXEC)/make-layer $(LIBEXEC)/pip.zip

all: $(IMAGE_TOOL)

$(LIBEXEC)/image/%.py: images/tool/%.py
	$(Q)install -Dm644 $< $@

$(LIBEXEC)/make-layer: images/make-layer
	$(Q)install -D $< $@

$(LIBEXEC)/pip.zip: $(GUEST_SDK)
	$(Q)install -Dm644 $(BUILD)/guest/sdk/pip.zip $@

.PHONY: lint-types-image
lint-types: lint-types-image
lint-types-image: $(VENV)/.ready
	$(Q)$(MYPY) $(IMAGE_PROGRAM)
