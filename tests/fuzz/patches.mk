$(FUZZ)/patches: $(call fuzz_objects,$(wildcard grader/answers/diff*.c) \
	$(addprefix grader/,answers/patch.c answers/marks.c answers/turn.c answers/scanner.c answers/syntax.c judges/junit.c judges/protect.c))
