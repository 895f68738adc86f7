# The one entry point. Each folder keeps its own rules in rules.mk; `make help` lists the targets.
.DEFAULT_GOAL := all
include mk/common.mk
include $(wildcard $(addsuffix /rules.mk,images common guest python-embed vmm proxy languages frontends sdk packaging bench tests))
include mk/lint.mk mk/toolchains/rules.mk

.PHONY: all run clean help
all: ## Build the mayfly command, the guest and the python image

run: ## Install what is missing, build, and run Python in a VM
	@mk/install-packages build
	@$(MAKE) --no-print-directory all
	@mk/greet $(BUILD) $(QEMU_KERNEL)

clean: ## Remove build/ (the cache of third-party builds stays)
	rm -rf $(BUILD)

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) | sort | \
		awk -F'|' '{ printf "  %-18s %s\n", $$1, $$2 }'
