$(FUZZ)/multipart: $(call fuzz_objects,frontends/http/multipart.c)
