/* The two files come from the guest, so they are read as hostile text. A file that is missing is empty. */
#include "account.h"
#include "vmm/library/vm/vm.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define FILE_BYTES_MAX (1024 * 1024)

/* The fields of a line, in both files. */
enum {
    NAME = 0,
    ID = 2,
    PRIMARY_GROUP = 3,
    MEMBERS = 3,
    HOME = 5,
    FIELD_COUNT
};

/* Splits the next line, in place. The fields that it lacks are empty. */
static bool next_line(char **text, char *fields[FIELD_COUNT])
{
    char *line = strsep(text, "\n");
    if (!line)
        return false;
    for (int i = 0; i < FIELD_COUNT; i++)
        fields[i] = line ? strsep(&line, ":") : strchr(fields[i - 1], '\0');
    return true;
}

static bool parse_id(const char *digits, uint32_t *id)
{
    unsigned long value = strtoul(digits, NULL, 10);
    *id = value;
    return *digits && !digits[strspn(digits, "0123456789")] && value < UINT32_MAX;
}

/* Root and a number need no line. They are then in the group 0, and at home in /. */
static bool find_user(struct account *account, char *passwd)
{
    uint32_t number = 0;
    bool is_number = parse_id(account->name, &number);
    for (char *fields[FIELD_COUNT]; next_line(&passwd, fields);) {
        if (parse_id(fields[ID], &account->user_id) &&
            parse_id(fields[PRIMARY_GROUP], account->groups.groups) &&
            (is_number ? account->user_id == number : strcmp(fields[NAME], account->name) == 0)) {
            snprintf(account->name, sizeof account->name, "%s", fields[NAME]);
            snprintf(account->home, sizeof account->home, "%s", *fields[HOME] ? fields[HOME] : "/");
            return true;
        }
    }
    account->user_id = is_number ? number : 0;
    account->groups.groups[0] = 0;
    strcpy(account->home, "/");
    return is_number || strcmp(account->name, "root") == 0;
}

static bool find_group(uint32_t *id, const char *group, char *text)
{
    if (parse_id(group, id))
        return true;
    for (char *fields[FIELD_COUNT]; next_line(&text, fields);)
        if (strcmp(fields[NAME], group) == 0 && parse_id(fields[ID], id))
            return true;
    *id = 0;
    return strcmp(group, "root") == 0;
}

/* False if the user is in more groups than a process can be. */
static bool add_groups(struct protocol_execute *groups, const char *name, char *text)
{
    for (char *fields[FIELD_COUNT]; next_line(&text, fields);) {
        uint32_t id;
        if (!parse_id(fields[ID], &id) || id == groups->groups[0])
            continue;
        for (const char *member; (member = strsep(&fields[MEMBERS], ","));) {
            if (strcmp(member, name) != 0)
                continue;
            if (groups->group_count == PROTOCOL_GROUPS_MAX)
                return false;
            groups->groups[groups->group_count++] = id;
        }
    }
    return true;
}

bool account_find(struct account *account, struct mayfly_vm *vm, const char *user,
                  void (*take_other_event)(void *context, const struct mayfly_event *event), void *context)
{
    const char *colon = strchrnul(user, ':'), *group = *colon && colon[1] ? colon + 1 : NULL;
    account->groups = (struct protocol_execute){.group_count = 1};
    snprintf(account->name, sizeof account->name, "%.*s", (int)(colon - user), user);

    static const char *const paths[] = {"/etc/passwd", "/etc/group"};
    for (int i = 0; i < 2; i++)
        mayfly_vm_file(vm, &(struct mayfly_file_request){.operation = MAYFLY_FILE_READ,
                                                         .file.path = paths[i],
                                                         .max_bytes = FILE_BYTES_MAX,
                                                         .as_root = true});
    struct buffer texts[2] = {0};
    struct mayfly_event event;
    for (int count = 0; count < 2 && mayfly_vm_next_event(vm, &event, -1);) {
        if (event.type != MAYFLY_EVENT_FILE)
            take_other_event(context, &event);
        else if (event.error_number && event.error_number != ENOENT)
            vm_end(vm, MAYFLY_ERROR, "cannot read the image's %s: %s", paths[count++],
                   strerror(event.error_number));
        else if (!buffer_append(&texts[count++], event.bytes.data, event.bytes.size))
            vm_out_of_memory(vm);
    }

    if (!find_user(account, texts[0].data))
        vm_end(vm, MAYFLY_ERROR, "the image's /etc/passwd has no user named \"%.100s\"", account->name);
    else if (group && !find_group(account->groups.groups, group, texts[1].data))
        vm_end(vm, MAYFLY_ERROR, "the image's /etc/group has no group named \"%.100s\"", group);
    else if (!group && !add_groups(&account->groups, account->name, texts[1].data))
        vm_end(vm, MAYFLY_ERROR, "the user %.100s is in more than %d groups", user, PROTOCOL_GROUPS_MAX);
    buffer_free(&texts[0]);
    buffer_free(&texts[1]);
    return !vm->session.ending && !vm->session.stopped;
}

void account_choose(struct mayfly_vm *vm, const struct account *account, uint16_t flags)
{
    vm_submit(vm, (struct protocol_frame){.type = PROTOCOL_ACCOUNT, .flags = flags, .id = account->user_id},
              (struct mayfly_bytes){&account->groups, sizeof account->groups}, (struct mayfly_bytes){0});
}
