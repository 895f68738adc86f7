$(FUZZ)/http: $(call fuzz_objects,frontends/http/parser.c)
