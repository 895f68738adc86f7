$(FUZZ)/samples: $(call fuzz_objects,$(wildcard grader/formats/*.c grader/answers/*.c) languages/language.c languages/rows.c \
	tests/fuzz/stand_ins/installation.c $(addprefix grader/,judges/compare_values.c judges/outcome.c report/result_row.c grader.c))
