# The monitor's unit tests, and the monitor that tests can sabotage.
SABOTAGED_MONITOR := $(BUILD)/tests/mayfly-vmm-sabotaged
SABOTAGED := $(shell sed -nE 's/^(WRAP|OMITTABLE).([a-z_]*).*/\2/p' tests/monitor/sabotage.c)

$(BUILD)/host/tests/monitor/%.o: HOST_CPPFLAGS += $(MONITOR_CPPFLAGS)
tidy/tests/monitor/%: TIDY_FLAGS += $(MONITOR_CPPFLAGS)

$(BUILD)/tests/test_device: $(call host_objects,$(addprefix tests/monitor/,test_device.c rig.c) \
		$(MONITOR_DEVICE_SOURCES))
	$(call announce,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $^ -lcmocka -o $@

$(SABOTAGED_MONITOR): $(MONITOR_OBJECTS) $(call host_objects,tests/monitor/sabotage.c)
	$(call announce,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $^ $(MONITOR_LDFLAGS) $(SABOTAGED:%=-Wl,--wrap=%) -o $@

UNIT_TESTS += $(BUILD)/tests/test_device

.PHONY: monitor-test-programs
monitor-test-programs: $(SABOTAGED_MONITOR) $(PUPPET) $(VENV)/.ready
test-programs: monitor-test-programs
