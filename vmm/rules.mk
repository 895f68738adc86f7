# libmayfly. Each subfolder but monitor/ is part of it; a subfolder may have rules of its own.
LIBMAYFLY := $(BUILD)/lib/libmayfly.a
LIBMAYFLY_SHARED := $(BUILD)/lib/libmayfly.so
LIBMAYFLY_SOURCES := $(filter-out vmm/monitor/% vmm/link/%,$(wildcard vmm/*/*.c))
LIBMAYFLY_OBJECTS := $(call host_objects,$(LIBMAYFLY_SOURCES))

$(LIBMAYFLY): $(LIBMAYFLY_OBJECTS)
	$(call announce,AR,$@)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(LIBMAYFLY_SHARED): $(LIBMAYFLY_OBJECTS) vmm/exports.map
	$(call announce,LD,$@)
	$(Q)$(CC) $(HOST_CFLAGS) $(LDFLAGS) -shared -Wl,--version-script=vmm/exports.map,-z,defs,-z,nodelete \
		$(LIBMAYFLY_OBJECTS) -o $@

all: $(LIBMAYFLY) $(LIBMAYFLY_SHARED)

include $(wildcard vmm/*/rules.mk)
