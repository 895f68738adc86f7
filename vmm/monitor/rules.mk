# The monitor: a static program, so that it starts quickly and needs no file once it runs.
MONITOR := $(LIBEXEC)/mayfly-vmm
MONITOR_SOURCES := $(filter-out %/jail_rules.c,$(wildcard vmm/monitor/*.c vmm/monitor/*.S))
MONITOR_DEVICE_SOURCES := $(addprefix vmm/monitor/,ram.c virtqueue.c virtio.c vsock.c) # these need no KVM
MONITOR_OBJECTS := $(call host_objects,$(MONITOR_SOURCES)) $(call jail_objects,vmm/monitor)
MONITOR_CPPFLAGS := -Iguest -Ivmm
MONITOR_LDFLAGS ?= -static-pie -Wl,-z,relro,-z,now,--gc-sections

all: $(MONITOR)

$(BUILD)/host/vmm/monitor/%.o: HOST_CPPFLAGS += $(MONITOR_CPPFLAGS)
tidy/vmm/monitor/%: TIDY_FLAGS += $(MONITOR_CPPFLAGS)

$(MONITOR): $(MONITOR_OBJECTS)
	$(call announce,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $^ $(MONITOR_LDFLAGS) -o $@
