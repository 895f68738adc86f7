$(FUZZ)/multipart: $(call fuzz_objects,tools/serve/http/multipart.c)
