FUZZ_CPPFLAGS += -isystem $(YYJSON)/include
FUZZ_JSON := $(call fuzz_objects,$(addprefix tools/common/,encoding.c json_read.c json_write.c report.c text.c) \
	vmm/base/error.c)
FUZZ_SAMPLES := $(call fuzz_objects,tests/fuzz/samples.c $(addprefix tools/grade/,extract.c formats_contest.c \
	formats_python.c input.c outcome.c packed.c problem.c problem_set.c result_row.c rows.c sample.c scratch.c spans.c))

$(FUZZ_JSON) $(FUZZ_SAMPLES): | $(YYJSON).stamp
$(FUZZ)/samples: $(FUZZ_JSON) $(FUZZ_SAMPLES)
$(FUZZ)/samples: FUZZ_LIBS = $(YYJSON)/lib/libyyjson.a -lz -lxxhash -lm
