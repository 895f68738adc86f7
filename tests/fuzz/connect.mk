$(FUZZ)/connect: $(call fuzz_objects,frontends/http/envelope.c)
