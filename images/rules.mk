# The guest's third-party programs, the kit that builds against them, and the shipped images.
#
# After $(GUEST_SDK), $(BUILD)/guest/sdk is a link into the build cache, not to be written to, that holds:
#   bin/cc               compiles and links dynamic programs for the guest
#   bin/python-flags     --cflags or --ldflags for a program that embeds libpython
#   bin/python3          the guest's Python, running on this machine with no sandbox
#   bin/run              the same for any program that was linked for the guest
#   root                 the files of the base layer
#   pip.zip              the pip that comes with CPython
#   python-tests         CPython's Lib/test
#   python-test-modules  the extension modules that those tests need
GUEST_SDK := $(BUILD)/guest/sdk.stamp
BASE_LAYER := $(SHARE)/layers/base.erofs
PYTHON_IMAGE := $(SHARE)/images/python.image

BUILD_RECIPE := /usr/bin/python3 -B -m images.builder
RECIPE_INPUTS := images/make-layer $(wildcard images/*.ini images/builder/*.py) $(shell find images/recipes)

all: $(PYTHON_IMAGE)

# The link dangles once the cache has been cleared.
$(GUEST_SDK): $(RECIPE_INPUTS) $(if $(wildcard $(BUILD)/guest/sdk/bin/cc),,FORCE)
	@mkdir -p $(@D)
	$(Q)sdk=$$($(BUILD_RECIPE) sdk) && ln -sfn "$$sdk" $(BUILD)/guest/sdk
	$(Q)touch $@

# Replaced whole, never rewritten: a running VM may have the old file mapped.
$(BASE_LAYER): $(GUEST_SDK)
	$(call announce,LAYER,$@)
	$(Q)cp $(BUILD)/guest/sdk/base.erofs $@.partial
	$(Q)cp $(BUILD)/guest/sdk/base.erofs.xxh $@.xxh
	$(Q)mv $@.partial $@

$(PYTHON_IMAGE): $(BASE_LAYER) images/python.image.in
	$(call announce,IMAGE,$@)
	$(Q)sed "s/@HASH@/$$(cat $<.xxh)/" images/python.image.in >$@
	@# The data image names the base layer too.
	$(Q)if [ -e $(DATA_IMAGE) ]; then sed -i "2c $$(sed -n 2p $@)" $(DATA_IMAGE) && touch -d @0 $(DATA_IMAGE); fi

DATA_IMAGE := $(SHARE)/images/data.image
RUN_STOCK := PYTHONPATH=images/tool:images /usr/bin/python3 -B -m images.stock

.PHONY: images data-image pin-data pin-dev ds1000
images: data-image ## Also build the stock images: data in the build, and dev and judge among your own images
	$(MAYFLY) image install dev
	$(MAYFLY) image install judge

data-image: $(DATA_IMAGE) ## Also build the data image: NumPy, pandas, matplotlib and the rest

$(DATA_IMAGE): $(PYTHON_IMAGE) $(shell find images/data images/tool -type f ! -name '*.pyc') | all
	$(call announce,IMAGE,$@)
	$(Q)$(RUN_STOCK) ship $(BUILD)

pin-data: all ## Choose the versions of the data image's Python packages anew
	$(Q)$(RUN_STOCK) pin $(BUILD) data

pin-dev: all ## Choose those of dev and judge anew
	$(Q)$(RUN_STOCK) pin $(BUILD) dev

ds1000: data-image ## Compare DS-1000's reference solutions in the data image and on the host
	$(Q)/usr/bin/python3 tests/images/ds1000.py $(MAYFLY_DATASETS)/ds1000/ds1000.jsonl.gz

# The recipes' C is compiled inside other projects' trees, whose headers clang-tidy does not have.
tidy/images/recipes/%: FORCE ;

.PHONY: lint-types-images
lint-types: lint-types-images
lint-types-images: $(VENV)/.ready
	$(Q)MYPYPATH=images/tool:images $(MYPY) --explicit-package-bases images/stock images/data
	$(Q)$(MYPY) $(wildcard images/recipes/*/*.py) images/recipes/root/files/usr/lib/*/site-packages/pip

include images/tool/rules.mk
