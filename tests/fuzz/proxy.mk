$(FUZZ)/proxy: $(call fuzz_objects,proxy/exchange.c proxy/head.c)
