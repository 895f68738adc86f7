# The library's tests link its objects, so that they can reach what the archive hides.
LIBRARY_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/library/test_*.c))
LIBRARY_TEST_SUPPORT := $(call host_objects,tests/library/support.c tests/library/mock_monitor.c)
UNIT_TESTS += $(LIBRARY_TESTS)

$(LIBRARY_TESTS): $(BUILD)/%: $(BUILD)/host/%.o $(LIBRARY_TEST_SUPPORT) $(LIBMAYFLY_OBJECTS)
	$(call announce,LINK,$@)
	$(Q)$(CC) $(HOST_CFLAGS) $(LDFLAGS) $^ -lcmocka $(LIBMAYFLY_LIBS) -o $@

$(BUILD)/examples/%: $(BUILD)/host/examples/%.o $(LIBMAYFLY)
	$(call announce,LINK,$@)
	$(Q)$(CC) $(HOST_CFLAGS) $(LDFLAGS) $^ $(LIBMAYFLY_LIBS) -o $@

test-programs: $(BUILD)/examples/run_job
