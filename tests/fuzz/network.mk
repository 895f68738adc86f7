$(FUZZ)/network: $(call fuzz_objects,$(addprefix vmm/network/,address.c dns.c policy.c rule.c) vmm/base/error.c)
