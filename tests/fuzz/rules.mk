# Fuzz targets, built with libFuzzer, ASan and UBSan. Each NAME.c here is one. Its NAME.mk says what else it links:
#     $(FUZZ)/NAME: $(call fuzz_objects,path/to/parser.c)
# Every target has the parts of common/ that need no libmayfly. NAME.dict and a folder NAME.seeds, here or
# in $(FUZZ), are used if present.
FUZZ := $(BUILD)/fuzz
FUZZ_SECONDS ?= 60
FUZZ_NAMES ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_CPPFLAGS = $(HOST_CPPFLAGS) -Iguest -Ivmm -Itests -I$(BUILD)/kernel
FUZZ_CFLAGS := -O1 -g -pthread -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZ_PROGRAMS := $(addprefix $(FUZZ)/,$(FUZZ_NAMES))
FUZZ_COMMON := $(filter-out %/options.c %/result.c,$(COMMON_SOURCES))

fuzz_objects = $(patsubst %,$(FUZZ)/objects/%.o,$(basename $(1)))
include $(filter-out %/rules.mk,$(wildcard tests/fuzz/*.mk))
-include $(shell find $(FUZZ)/objects -name '*.d' 2>/dev/null)

$(FUZZ)/objects/%.o: %.c | $(PINNED_STAMPS)
	$(call announce,CC,$< (fuzz))
	$(Q)clang $(FUZZ_CPPFLAGS) $(FUZZ_CFLAGS) -Wall -Wextra $(filter -Werror,$(WARNINGS)) -MMD -MP -c $< -o $@

$(FUZZ_PROGRAMS): $(FUZZ)/%: $(call fuzz_objects,tests/fuzz/%.c $(FUZZ_COMMON))
	$(call announce,LINK,$@)
	$(Q)clang $(FUZZ_CFLAGS) $^ $(COMMAND_LIBS) -o $@

.PHONY: fuzz test-fuzz
fuzz: $(FUZZ_PROGRAMS) ## Fuzz each parser for FUZZ_SECONDS (60); FUZZ_NAMES picks some
	@tests/fuzz/run $(FUZZ) corpus '-max_total_time=$(FUZZ_SECONDS)' $(FUZZ_NAMES)

# The tests' own run starts from the seeds alone, with a fixed random seed.
test-fuzz: $(FUZZ_PROGRAMS)
	@rm -rf $(FUZZ)/brief
	@tests/fuzz/run $(FUZZ) brief '-seed=1 -runs=100000 -max_total_time=5' $(FUZZ_NAMES)

test-programs: $(FUZZ_PROGRAMS)
EXTRA_TESTS += test-fuzz
tidy/tests/fuzz/%: TIDY_FLAGS = $(FUZZ_CPPFLAGS)
