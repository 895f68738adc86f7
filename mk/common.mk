# Settings and pattern rules that the folders share.
VERSION := 0.1.0
BUILD := build
CACHE := $(or $(MAYFLY_BUILD_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/mayfly-build)
SHARE := $(BUILD)/share/mayfly
LIBEXEC := $(BUILD)/libexec/mayfly

MAKEFLAGS += --no-builtin-rules
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif
.DELETE_ON_ERROR:
.SECONDARY:

# `make V=1` shows whole commands.
Q := $(if $(V),,@)
announce = @printf '  %-6s %s\n' '$(1)' '$(2)'; mkdir -p $(@D)

# Each new compiler finds new things to warn of, so only `make WERROR=1`, which CI uses, stops at a warning.
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(if $(WERROR),-Werror)
# gcc 11 warns wrongly of an initializer that holds a compound literal, and of any read at a fixed address.
ifneq ($(filter 11 11.%,$(shell $(CC) -dumpversion 2>/dev/null)),)
WARNINGS += -Wno-missing-field-initializers -Wno-stringop-overread
endif
OBJCOPY ?= objcopy
CFLAGS ?= -O2 -g
HOST_CPPFLAGS = -std=gnu11 -D_GNU_SOURCE -DMAYFLY_VERSION='"$(VERSION)"' -iquote . -Ivmm/include $(CPPFLAGS)
HOST_CFLAGS = $(HOST_CPPFLAGS) $(WARNINGS) -fPIC -fstack-protector-strong -pthread $(CFLAGS)

# Host objects. A folder adds its own flags with `$(call host_objects,FILES): HOST_CPPFLAGS += ...`.
host_objects = $(patsubst %,$(BUILD)/host/%.o,$(basename $(1)))

$(BUILD)/host/%.o: %.c
	$(call announce,CC,$<)
	$(Q)$(CC) $(HOST_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/host/%.o: %.S
	$(call announce,AS,$<)
	$(Q)$(CC) $(HOST_CPPFLAGS) -MMD -MP -c $< -o $@

# Linker flags for the named libraries. Static ones are preferred, since each shared one slows a program's start.
libraries = $(shell mk/library-flags '$(1)' $(CC) $(LDFLAGS))

# What the command and libmayfly link in so that they run on a glibc older than the one that built them.
OLDER_GLIBC := $(call host_objects,packaging/older_glibc.c)

-include $(shell find $(BUILD)/host $(BUILD)/kernel -name '*.d' 2>/dev/null)

# A Python environment for tests and linters, shared by the checkouts that have the same requirements.
VENV := $(BUILD)/venv
$(VENV)/.ready: tests/requirements.txt
	@mk/make-venv $(CACHE) $< $(VENV)
