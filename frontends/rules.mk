# The mayfly command: the front ends, and the service and the grader under them.
MAYFLY := $(BUILD)/bin/mayfly
COMMAND_SOURCES := $(shell find frontends service grader -name '*.c') $(wildcard languages/*.c) \
	$(filter-out %/fail.c,$(COMMON_SOURCES))
COMMAND_OBJECTS := $(call host_objects,$(COMMAND_SOURCES)) $(OLDER_GLIBC)
COMMAND_LIBS = $(YYJSON)/lib/libyyjson.a $(LLHTTP)/lib/libllhttp.a \
	$(call libraries,event_extra event_pthreads event_core expat sodium z) -Wl,--as-needed -lm

all: $(MAYFLY)

$(COMMAND_OBJECTS): | $(PINNED_STAMPS)

$(MAYFLY): $(COMMAND_OBJECTS) $(LIBMAYFLY) $(PINNED_STAMPS)
	$(call announce,LINK,$@)
	$(Q)$(CC) $(HOST_CFLAGS) $(LDFLAGS) $(COMMAND_OBJECTS) $(LIBMAYFLY) $(COMMAND_LIBS) $(LIBMAYFLY_LIBS) -o $@

# The files that EMBED_TEXT builds into the command.
$(call host_objects,frontends/api/status.c): frontends/api/openapi.json
$(call host_objects,frontends/page/page.c): frontends/page/index.html $(wildcard frontends/page/*.js)
$(call host_objects,frontends/fusion/launch.c): frontends/fusion/launcher.py
$(call host_objects,frontends/judge0/archive.c): frontends/judge0/unpack.py
$(call host_objects,frontends/judge0/run.c): frontends/judge0/limits.sh frontends/judge0/project.sh
$(call host_objects,frontends/mcp/descriptions.c): frontends/mcp/tools.json frontends/mcp/survey.py
$(call host_objects,service/sandboxes/shell.c): images/tool/mayfly_image/template/login.sh
$(call host_objects,service/sandboxes/proxying.c): service/sandboxes/add_authority.sh
$(call host_objects,grader/formats/contest.c): grader/formats/verl.py
$(call host_objects,grader/formats/training.c): grader/formats/leetcode.py
$(call host_objects,grader/judges/protect.c): $(wildcard grader/judges/protected_*.txt)
$(call host_objects,grader/judges/repository_job.c): grader/judges/repository.sh

.PHONY: lint-types-frontends
lint-types: lint-types-frontends
lint-types-frontends: $(VENV)/.ready
	$(Q)$(MYPY) --no-error-summary frontends/fusion/launcher.py frontends/judge0/unpack.py frontends/mcp/survey.py \
		grader/formats/leetcode.py
