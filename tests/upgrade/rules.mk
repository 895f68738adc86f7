# The commits of commits.txt, built from the history. A clone that lacks one skips its tests.
# Their warnings are off, since the compiler may be newer than they are.
EARLIER_COMMITS := $(shell grep -o '^[0-9a-f]\+' tests/upgrade/commits.txt | \
	while read -r commit; do git cat-file -e $$commit 2>/dev/null && echo $$commit; done)

$(BUILD)/earlier/%/.built: | all
	$(call announce,BUILD,$(@D))
	$(Q)git archive $* | tar -x -C $(@D)
	$(Q)$(MAKE) --no-print-directory -C $(@D) WARNINGS=-w all >$(@D)/build.log
	$(Q)touch $@

test-programs: $(if $(HAS_KVM),$(EARLIER_COMMITS:%=$(BUILD)/earlier/%/.built))
