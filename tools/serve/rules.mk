# The server's libraries, and the files that EMBED_TEXT builds into it.
TOOL_LIBS += -l:libevent_extra.a -l:libevent_pthreads.a -l:libevent_core.a -l:libsodium.a -l:libz.a

$(call host_objects,tools/serve/api/status.c): tools/serve/api/openapi.json $(wildcard tools/serve/page/*)
$(call host_objects,tools/serve/api/fusion.c): tools/serve/api/launcher.py

.PHONY: lint-types-serve
lint-types: lint-types-serve
lint-types-serve: $(VENV)/.ready
	$(Q)$(MYPY) --no-error-summary tools/serve/api/launcher.py
