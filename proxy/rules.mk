# The proxy. It is linked with the system's OpenSSL, so that it has the host's fixes and finds the host's authorities.
PROXY := $(LIBEXEC)/mayfly-proxy
PROXY_SOURCES := $(filter-out %/jail_rules.c,$(wildcard proxy/*.c)) \
	$(addprefix common/,buffer.c error.c fail.c files.c)
PROXY_OBJECTS := $(call host_objects,$(PROXY_SOURCES)) $(call jail_objects,proxy) $(OLDER_GLIBC)
PROXY_LDFLAGS ?= -pie -Wl,-z,relro,-z,now

all: $(PROXY)

$(call host_objects,$(wildcard proxy/*.c)): | $(PINNED_STAMPS)

$(PROXY): $(PROXY_OBJECTS) $(PINNED_STAMPS)
	$(call announce,LINK,$@)
	$(Q)$(CC) $(HOST_CFLAGS) $(LDFLAGS) $(PROXY_OBJECTS) $(PROXY_LDFLAGS) $(LLHTTP)/lib/libllhttp.a -lssl -lcrypto -o $@
