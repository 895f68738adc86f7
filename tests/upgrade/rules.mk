# The commits of commits.txt, built from the history and kept in the cache. A clone that lacks one skips its tests.
# Their warnings are off, since the compiler may be newer than they are. Some cannot be built at all with
# make 4.4 or binutils 2.38, which skips their tests too, except in CI.
EARLIER_COMMITS := $(shell grep -o '^[0-9a-f]\+' tests/upgrade/commits.txt | \
	while read -r commit; do git cat-file -e $$commit 2>/dev/null && echo $$commit; done)

$(BUILD)/earlier/%/.built: | all
	+$(Q)tests/upgrade/build-commit $(CACHE) $* $(@D) \
		$(if $(WERROR),,|| echo "  NOTE   $* cannot be built on this machine, so its tests will be skipped" >&2)

test-programs: $(if $(HAS_KVM),$(EARLIER_COMMITS:%=$(BUILD)/earlier/%/.built))
