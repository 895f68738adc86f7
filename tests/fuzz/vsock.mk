$(FUZZ)/vsock: $(call fuzz_objects,$(MONITOR_DEVICE_SOURCES) tests/monitor/rig.c)
