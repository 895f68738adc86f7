/* /proc/sys. Each number is a limit that the kernel has, or a generous one where it has none. */
#include "fs/notify.h"
#include "fs/proc.h"
#include "task/credentials.h"

#define QUOTE(text) #text
#define LINE_OF(number) QUOTE(number) "\n"

static uint16_t boot_id[8];
static bool boot_id_is_drawn;

static void print_osrelease(struct text *text, const struct inode *inode)
{
    struct utsname names;

    (void)inode;
    sys_uname(&names);
    text_print(text, "%s\n", names.release);
}

static void print_hostname(struct text *text, const struct inode *inode)
{
    struct utsname names;

    (void)inode;
    sys_uname(&names);
    text_print(text, "%s\n", names.nodename);
}

static void print_as_uuid(struct text *text, const uint16_t parts[8])
{
    text_print(text, "%04x%04x-%04x-4%03x-%04x-%04x%04x%04x\n", parts[0], parts[1], parts[2],
               parts[3] & 0xfff, (parts[4] & 0x3fff) | 0x8000, parts[5], parts[6], parts[7]);
}

static void print_uuid(struct text *text, const struct inode *inode)
{
    uint16_t parts[8];

    (void)inode;
    random_fill(parts, sizeof(parts));
    print_as_uuid(text, parts);
}

static void print_boot_id(struct text *text, const struct inode *inode)
{
    (void)inode;
    if (!boot_id_is_drawn)
        random_fill(boot_id, sizeof(boot_id));
    boot_id_is_drawn = true;
    print_as_uuid(text, boot_id);
}

void fs_forget_boot_id(void)
{
    boot_id_is_drawn = false;
}

static void print_last_capability(struct text *text, const struct inode *inode)
{
    (void)inode;
    text_print(text, "%d\n", CAPABILITY_COUNT - 1);
}

static const struct generator kernel_settings[] = {
    {"ostype", READ_ONLY, .constant = "Linux\n"},
    {"osrelease", READ_ONLY, .print = print_osrelease},
    {"hostname", READ_ONLY, .print = print_hostname},
    {"pid_max", READ_ONLY, .constant = "4194304\n"},
    {"ngroups_max", READ_ONLY, .constant = LINE_OF(GROUP_COUNT_MAX)},
    {"cap_last_cap", READ_ONLY, .print = print_last_capability},
    {"overflowuid", READ_ONLY, .constant = "65534\n"},
    {"overflowgid", READ_ONLY, .constant = "65534\n"},
    {"random", DIRECTORY,
     MEMBERS({"uuid", READ_ONLY, .print = print_uuid}, {"boot_id", READ_ONLY, .print = print_boot_id})},
    {0},
};

static const struct generator inotify_settings[] = {
    {"max_queued_events", READ_ONLY, .constant = LINE_OF(NOTIFY_EVENTS_MAX)},
    {"max_user_instances", READ_ONLY, .constant = LINE_OF(NOTIFY_INSTANCES_MAX)},
    {"max_user_watches", READ_ONLY, .constant = LINE_OF(NOTIFY_WATCHES_MAX)},
    {0},
};

static const struct generator file_settings[] = {
    {"file-max", READ_ONLY, .constant = "9223372036854775807\n"},
    {"nr_open", READ_ONLY, .constant = "65536\n"},
    {"pipe-max-size", READ_ONLY, .constant = "1048576\n"},
    {"inotify", DIRECTORY, .members = inotify_settings},
    {0},
};

static const struct generator network_settings[] = {
    {"core", DIRECTORY, MEMBERS({"somaxconn", READ_ONLY, .constant = "4096\n"})},
    {"ipv4", DIRECTORY, MEMBERS({"ip_local_port_range", READ_ONLY, .constant = "32768\t60999\n"})},
    {0},
};

static const struct generator memory_settings[] = {
    {"max_map_count", READ_ONLY, .constant = "1048576\n"},
    {"mmap_min_addr", READ_ONLY, .constant = "65536\n"},
    {"overcommit_memory", READ_ONLY, .constant = "1\n"},
    {0},
};

const struct generator proc_settings_members[] = {
    {"kernel", DIRECTORY, .members = kernel_settings},
    {"fs", DIRECTORY, .members = file_settings},
    {"net", DIRECTORY, .members = network_settings},
    {"vm", DIRECTORY, .members = memory_settings},
    {0},
};
