$(FUZZ)/answers: $(call fuzz_objects,$(filter-out %/sample.c %field.c %/origin.c,$(wildcard grader/answers/*.c)) \
	languages/language.c languages/rows.c tests/fuzz/stand_ins/installation.c \
	$(addprefix grader/,formats/equality.c formats/packed.c formats/source.c formats/spans.c \
		judges/compare_text.c judges/compare_values.c))
