# Installing and distributing. An installation finds its own files, so it may be moved afterwards.
PREFIX ?= /usr/local
DIST := $(BUILD)/dist
DIST_NAME := mayfly-$(VERSION)-linux-x86_64

# The grader runs these to read Parquet and Kattis's packages. Everything in libexec is installed.
CONVERTERS := $(patsubst grader/formats/%,$(LIBEXEC)/%, \
	grader/formats/parquet.py $(wildcard grader/formats/kattis_package/*.py))
all: $(CONVERTERS)
$(CONVERTERS): $(LIBEXEC)/%: grader/formats/%
	$(Q)install -Dm644 $< $@

.PHONY: install uninstall dist dist-archive dist-wheel
install: all ## Install under PREFIX (/usr/local), staged in DESTDIR if that is set
	$(Q)packaging/install $(BUILD) $(VERSION) "$(DESTDIR)" "$(PREFIX)"

uninstall: ## Remove what `make install` put under PREFIX; users' data stays
	$(Q)packaging/uninstall "$(DESTDIR)$(PREFIX)"

dist: dist-archive dist-wheel ## Make a relocatable archive and a wheel, in build/dist/

dist-archive: all
	@echo "  TAR    $(DIST)/$(DIST_NAME).tar.gz"
	$(Q)rm -rf $(BUILD)/dist-stage && mkdir -p $(DIST)
	$(Q)packaging/install --portable $(BUILD) $(VERSION) $(BUILD)/dist-stage/$(DIST_NAME) /
	$(Q)packaging/platform-tag $(MAYFLY) $(LIBMAYFLY_SHARED) >/dev/null
	$(Q)tar -C $(BUILD)/dist-stage --sort=name --owner=0 --group=0 --numeric-owner \
		-czf $(DIST)/$(DIST_NAME).tar.gz $(DIST_NAME)
	$(Q)rm -rf $(BUILD)/dist-stage

# The wheel's hook runs `make install-portable`, as it does when pip builds from the source.
dist-wheel: all $(VENV)/.ready
	@echo "  WHEEL  $(DIST)/"
	$(Q)rm -f $(DIST)/*.whl
	$(Q)$(VENV)/bin/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir $(DIST) .

.PHONY: install-portable
install-portable: all
	$(Q)packaging/install --portable $(BUILD) $(VERSION) "$(DESTDIR)" /
