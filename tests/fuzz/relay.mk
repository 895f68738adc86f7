$(FUZZ)/relay: $(call fuzz_objects,frontends/http/parser.c frontends/http/forward.c frontends/e2b/address.c \
	frontends/e2b/port_headers.c service/runtime/token.c service/runtime/node.c)
