FUZZ_CPPFLAGS += -isystem $(YYJSON)/include
FUZZ_JSON_ALONE := $(call fuzz_objects,$(addprefix tools/common/,encoding.c json_read.c json_write.c text.c) \
	vmm/base/error.c)

$(FUZZ_JSON_ALONE) $(call fuzz_objects,tests/fuzz/json.c): | $(YYJSON).stamp
$(FUZZ)/json: $(FUZZ_JSON_ALONE)
$(FUZZ)/json: FUZZ_LIBS = $(YYJSON)/lib/libyyjson.a -lm
