# Builds the kernel and the host code again with an old and a new toolchain, and stops at any warning.
# The guest's programs are not built again: their recipes always use the system's gcc.
TOOLCHAINS := $(CACHE)/toolchains
OLD_GLIBC := $(TOOLCHAINS)/old/x86_64-conda-linux-gnu/sysroot/lib64

# _FORTIFY_SOURCE is there because Ubuntu's gcc defines it unasked, and it brings warnings of its own.
# conda-forge's gcc gives a run path to all but plain static programs, and a static PIE that has one crashes.
toolchain_settings = BUILD=$(BUILD)/toolchains/$(1) WERROR=1 CFLAGS=-O2 MONITOR_LDFLAGS=-static \
	$(join CC= LD= AR= OBJCOPY=,$(addprefix $(TOOLCHAINS)/$(1)/bin/x86_64-conda-linux-gnu-,gcc ld ar objcopy)) \
	CPPFLAGS='-D_FORTIFY_SOURCE=2 -isystem $(TOOLCHAINS)/$(1)/include' \
	LDFLAGS='-L$(TOOLCHAINS)/$(1)/lib -Wl,-rpath,$(TOOLCHAINS)/$(1)/lib'

.PHONY: test-toolchains toolchain-old toolchain-new
toolchain-old toolchain-new: toolchain-%: $(VENV)/.ready
	@mk/toolchains/install $(TOOLCHAINS)/$* mk/toolchains/$*.txt mk/toolchains/libraries.txt
	@$(MAKE) --no-print-directory $(call toolchain_settings,$*) all $(BUILD)/toolchains/$*/tests/puppet.bin

# What the new glibc built must load on the old one. With KVM, each build must then run some programs.
test-toolchains: toolchain-old toolchain-new ## Build with gcc 11 and gcc 15, which micromamba installs
	$(OLD_GLIBC)/ld-linux-x86-64.so.2 --library-path $(OLD_GLIBC) \
		--preload $(BUILD)/toolchains/new/lib/libmayfly.so $(BUILD)/toolchains/new/bin/mayfly --version
	$(if $(HAS_KVM),MAYFLY_TEST_BUILD=$(BUILD)/toolchains/old $(VENV)/bin/pytest tests/qemu/test_smoke.py)
	$(if $(HAS_KVM),MAYFLY_TEST_BUILD=$(BUILD)/toolchains/new $(VENV)/bin/pytest tests/qemu/test_smoke.py)
