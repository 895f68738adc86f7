# libmayfly. The monitor has rules of its own.
LIBMAYFLY := $(BUILD)/lib/libmayfly.a
LIBMAYFLY_SHARED := $(BUILD)/lib/libmayfly.so
LIBMAYFLY_RELEASED := vmm/library/released.c
LIBMAYFLY_SOURCES := $(filter-out $(LIBMAYFLY_RELEASED),$(wildcard vmm/library/*.c vmm/library/*/*.c)) \
	$(COMMON_LIBRARY_SOURCES)
LIBMAYFLY_OBJECTS := $(call host_objects,$(LIBMAYFLY_SOURCES)) $(OLDER_GLIBC)

# The archive holds one object whose only global names are mayfly_*. Unit tests link LIBMAYFLY_OBJECTS.
$(LIBMAYFLY): $(LIBMAYFLY_OBJECTS)
	$(call announce,AR,$@)
	$(Q)$(LD) -r $^ -o $(BUILD)/host/libmayfly.o
	$(Q)$(OBJCOPY) --wildcard --keep-global-symbol='mayfly_*' $(BUILD)/host/libmayfly.o
	$(Q)rm -f $@ && $(AR) rcs $@ $(BUILD)/host/libmayfly.o

$(LIBMAYFLY_SHARED): $(LIBMAYFLY_OBJECTS) $(call host_objects,$(LIBMAYFLY_RELEASED)) vmm/exports.map
	$(call announce,LD,$@)
	$(Q)$(CC) $(HOST_CFLAGS) $(LDFLAGS) -shared -Wl,--version-script=vmm/exports.map,-z,defs,-z,nodelete \
		-Wl,-soname,$(@F).0 $(filter %.o,$^) -o $@
	$(Q)ln -sf $(@F) $@.0

all: $(LIBMAYFLY) $(LIBMAYFLY_SHARED)

include vmm/jail/rules.mk vmm/monitor/rules.mk
