/* A group's cached files count as room, as they do in MemAvailable: the kernel drops them before it kills. */
#include "service/accounting/host_memory.h"

#include "common/buffer.h"
#include "common/files.h"
#include "service/runtime/errors.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct hierarchy {
    const char *mount;
    const char *listed_as; /* what comes before the group's path in /proc/self/cgroup */
    const char *limit_file, *usage_file;
    const char *cache_labels[2]; /* in memory.stat */
};

static const struct hierarchy hierarchies[] = {
    {"/sys/fs/cgroup", "0::", "memory.max", "memory.current", {"\nactive_file ", "\ninactive_file "}},
    {"/sys/fs/cgroup/memory",
     ":memory:",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"\ntotal_active_file ", "\ntotal_inactive_file "}},
};

/* The number after `label` in a file, or `otherwise` if there is none, as when a limit is "max". */
static uint64_t read_number(const char *folder, const char *file, const char *label, uint64_t otherwise)
{
    SCOPED(buffer_free) struct buffer path = {0};
    SCOPED(buffer_free) struct buffer contents = {0};
    buffer_printf(&path, "%s/%s", folder, file);
    const char *found =
        files_read_whole(&contents, path.data) && contents.size ? strstr(contents.data, label) : NULL;
    if (!found)
        return otherwise;
    found += strlen(label);
    found += strspn(found, " ");
    return isdigit((unsigned char)*found) ? strtoull(found, NULL, 10) : otherwise;
}

static uint64_t bound_by_group(uint64_t available_mib, const struct hierarchy *hierarchy, const char *group)
{
    uint64_t limit = read_number(group, hierarchy->limit_file, "", UINT64_MAX);
    if (limit == UINT64_MAX)
        return available_mib;
    uint64_t used = read_number(group, hierarchy->usage_file, "", 0);
    if (limit > used && (limit - used) >> 20 >= available_mib)
        return available_mib;
    for (size_t i = 0; i < 2; i++) {
        uint64_t cached = read_number(group, "memory.stat", hierarchy->cache_labels[i], 0);
        used = used > cached ? used - cached : 0;
    }
    uint64_t room_mib = limit > used ? (limit - used) >> 20 : 0;
    return room_mib < available_mib ? room_mib : available_mib;
}

/* Goes up to the mount itself, which is the server's own group in some containers whatever its path says. */
static uint64_t bound_by_hierarchy(uint64_t available_mib, const struct hierarchy *hierarchy,
                                   const char *listing)
{
    const char *path = strstr(listing, hierarchy->listed_as);
    if (!path)
        return available_mib;
    path += strlen(hierarchy->listed_as);
    SCOPED(buffer_free) struct buffer group = {0};
    buffer_printf(&group, "%s%.*s", hierarchy->mount, (int)strcspn(path, "\n"), path);
    while (group.size >= strlen(hierarchy->mount)) {
        available_mib = bound_by_group(available_mib, hierarchy, group.data);
        buffer_truncate(&group, strrchr(group.data, '/') - group.data);
    }
    return available_mib;
}

uint64_t host_memory_available_mib(void)
{
    uint64_t available_mib = read_number("/proc", "meminfo", "MemAvailable:", UINT64_MAX) >> 10;
    SCOPED(buffer_free) struct buffer listing = {0};
    if (!files_read_whole(&listing, "/proc/self/cgroup") || !listing.size)
        return available_mib;
    for (size_t i = 0; i < sizeof hierarchies / sizeof *hierarchies; i++)
        available_mib = bound_by_hierarchy(available_mib, &hierarchies[i], listing.data);
    return available_mib;
}
