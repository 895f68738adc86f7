# LangChain's sandbox suite brings its own pytest and plugins, so it has an environment to itself.
$(BUILD)/venv-langchain/.ready: tests/serve/langchain/requirements.txt
	@mk/make-venv $(CACHE) $< $(@D)

test-programs: $(BUILD)/venv-langchain/.ready

$(BUILD)/tests/serve/escape.so: tests/serve/escape.c
	$(call announce,LINK,$@)
	$(Q)$(CC) $(HOST_CPPFLAGS) $(WARNINGS) -O2 -fPIC -shared $< -o $@

test-programs: $(BUILD)/tests/serve/escape.so
