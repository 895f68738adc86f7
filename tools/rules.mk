# The mayfly command: all the C under tools/. A subfolder's rules.mk may add to TOOL_OBJECTS and TOOL_LIBS.
# Link libraries statically (-l:libNAME.a): each shared one adds to the start of every `mayfly run`.
MAYFLY := $(BUILD)/bin/mayfly
YYJSON := $(BUILD)/yyjson
TOOL_CPPFLAGS := -Itools -isystem $(YYJSON)/include
TOOL_OBJECTS := $(call host_objects,$(shell find tools -name '*.c'))
TOOL_COMMON := $(call host_objects,$(wildcard tools/common/*.c))
TOOL_LIBS := $(YYJSON)/lib/libyyjson.a
include $(wildcard tools/*/rules.mk)

$(YYJSON).stamp: images/sources.ini images/recipes/yyjson/build.sh $(if $(wildcard $(YYJSON)/lib),,FORCE)
	@mkdir -p $(@D)
	$(Q)built=$$($(BUILD_RECIPE) yyjson) && ln -sfn "$$built" $(YYJSON)
	$(Q)touch $@

$(TOOL_OBJECTS): HOST_CPPFLAGS += $(TOOL_CPPFLAGS)
$(TOOL_OBJECTS): | $(YYJSON).stamp
tidy/tools/%: TIDY_FLAGS = $(HOST_CPPFLAGS) $(TOOL_CPPFLAGS)
lint-tidy: $(YYJSON).stamp

all: $(MAYFLY)

$(MAYFLY): $(TOOL_OBJECTS) $(LIBMAYFLY) $(YYJSON).stamp
	$(call announce,LINK,$@)
	$(Q)$(CC) $(HOST_CFLAGS) $(LDFLAGS) $(TOOL_OBJECTS) $(LIBMAYFLY) $(TOOL_LIBS) $(LIBMAYFLY_LIBS) -o $@
