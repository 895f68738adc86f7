$(FUZZ)/answers: $(call fuzz_objects,$(addprefix grader/,answers/extract.c formats/packed.c \
	formats/spans.c judges/compare_text.c judges/compare_values.c))
