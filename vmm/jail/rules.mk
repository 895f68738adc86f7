# The jail. A program in FOLDER links $(call jail_objects,FOLDER), and has its allowlist in FOLDER/jail_rules.c.
jail_objects = $(BUILD)/host/vmm/jail/jail.o $(BUILD)/host/$(1)/filter.o

$(BUILD)/host/%/jail_rules: $(BUILD)/host/%/jail_rules.o
	$(call announce,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ -lseccomp -o $@

$(BUILD)/host/%/jail.bpf: $(BUILD)/host/%/jail_rules
	$(call announce,BPF,$@)
	$(Q)$< > $@

$(BUILD)/host/%/filter.o: $(BUILD)/host/%/jail.bpf vmm/jail/filter.S
	$(call announce,AS,$@)
	$(Q)$(CC) -DJAIL_FILTER_FILE='"$<"' -c vmm/jail/filter.S -o $@
