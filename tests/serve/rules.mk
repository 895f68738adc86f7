# LangChain's sandbox suite brings its own pytest and plugins, so it has an environment to itself.
$(BUILD)/venv-langchain/.ready: tests/serve/langchain/requirements.txt
	@mk/make-venv $(CACHE) $< $(@D)

test-programs: $(BUILD)/venv-langchain/.ready
