# The allowlist's unit tests, and the resolver that stands in for the host's in the end-to-end ones.
NETWORK_TESTS := $(addprefix $(BUILD)/tests/network/,test_policy test_broker test_vm)
UNIT_TESTS += $(NETWORK_TESTS)

$(NETWORK_TESTS): $(BUILD)/tests/network/%: $(BUILD)/host/tests/network/%.o $(LIBMAYFLY_OBJECTS)
	$(call announce,LINK,$@)
	$(Q)$(CC) $(HOST_CFLAGS) $(LDFLAGS) $^ -lcmocka $(LIBMAYFLY_LIBS) -o $@

$(BUILD)/tests/network/mock_resolver.so: tests/network/mock_resolver.c
	$(call announce,LINK,$@)
	$(Q)$(CC) $(HOST_CPPFLAGS) $(WARNINGS) -O2 -fPIC -shared $< -o $@

test-programs: $(BUILD)/tests/network/mock_resolver.so
