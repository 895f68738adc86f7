# The helpers that the host's folders share. libmayfly takes only those that never print or exit.
COMMON_SOURCES := $(wildcard common/*.c)
COMMON_LIBRARY_SOURCES := $(addprefix common/,buffer.c error.c fail.c files.c hash.c)

# The libraries that come from pinned sources. Each is a link to its recipe's result in the cache.
YYJSON := $(BUILD)/yyjson
LLHTTP := $(BUILD)/llhttp
PINNED_STAMPS := $(YYJSON).stamp $(LLHTTP).stamp
HOST_CPPFLAGS += -isystem $(YYJSON)/include -isystem $(LLHTTP)/include

$(foreach library,$(YYJSON) $(LLHTTP),$(if $(wildcard $(library)/lib),,$(library).stamp)): FORCE
$(PINNED_STAMPS): $(BUILD)/%.stamp: images/sources.ini images/recipes/%/build.sh
	@mkdir -p $(@D)
	$(Q)built=$$($(BUILD_RECIPE) $*) && ln -sfn "$$built" $(BUILD)/$*
	$(Q)touch $@

lint-tidy: $(PINNED_STAMPS)
