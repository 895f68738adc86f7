$(FUZZ)/connect: $(call fuzz_objects,tools/serve/http/envelope.c)
