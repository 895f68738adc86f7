$(FUZZ)/network: $(call fuzz_objects,$(addprefix vmm/library/network/,address.c dns.c policy.c rule.c))
