EROFS_FUZZ_OBJECTS := $(call fuzz_objects,tests/fuzz/erofs.c guest/fs/erofs.c guest/fs/overlay.c)
$(FUZZ)/erofs: $(EROFS_FUZZ_OBJECTS) | $(FUZZ)/erofs.seeds
$(EROFS_FUZZ_OBJECTS): $(SYSCALL_HEADERS)

$(FUZZ)/erofs.seeds: tests/fuzz/erofs_seeds.py
	$(call announce,GEN,$@)
	$(Q)PYTHONPATH=images/tool python3 -B $< $@
