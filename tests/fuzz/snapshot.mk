$(FUZZ)/snapshot: $(call fuzz_objects,$(MONITOR_DEVICE_SOURCES) vmm/monitor/snapshot_format.c)
