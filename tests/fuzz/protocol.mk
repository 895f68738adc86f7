$(FUZZ)/protocol: $(call fuzz_objects,$(LIBMAYFLY_SOURCES) tests/library/mock_monitor.c)
