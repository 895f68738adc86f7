FUZZ_ANSWERS := $(call fuzz_objects,tests/fuzz/answers.c vmm/base/error.c \
	$(addprefix tools/common/,encoding.c json_read.c report.c text.c) \
	$(addprefix tools/grade/,compare_text.c compare_values.c extract.c packed.c spans.c))

$(FUZZ_ANSWERS): | $(YYJSON).stamp
$(FUZZ)/answers: $(FUZZ_ANSWERS)
$(FUZZ)/answers: FUZZ_LIBS = $(YYJSON)/lib/libyyjson.a -lz -lxxhash -lm
