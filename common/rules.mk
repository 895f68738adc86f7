# The helpers that the host's folders share. libmayfly takes only those that never print or exit.
COMMON_SOURCES := $(wildcard common/*.c)
COMMON_LIBRARY_SOURCES := $(addprefix common/,buffer.c error.c fail.c files.c hash.c)

YYJSON := $(BUILD)/yyjson
HOST_CPPFLAGS += -isystem $(YYJSON)/include

$(YYJSON).stamp: images/sources.ini images/recipes/yyjson/build.sh $(if $(wildcard $(YYJSON)/lib),,FORCE)
	@mkdir -p $(@D)
	$(Q)built=$$($(BUILD_RECIPE) yyjson) && ln -sfn "$$built" $(YYJSON)
	$(Q)touch $@

lint-tidy: $(YYJSON).stamp
