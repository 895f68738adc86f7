/* The two files come from the guest, so they are read as hostile text. A file that is missing is empty. */
#include "account.h"
#include "vmm/library/vm/vm.h"

#include <errno.h>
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

/* Returns the user's name, or NULL. A number needs no line, and is then the group's number too. */
static const char *find_user(struct account *account, const char *user, char *passwd)
{
    uint32_t number;
    bool is_number = parse_id(user, &number);
    for (char *fields[FIELD_COUNT]; next_line(&passwd, fields);) {
        if (parse_id(fields[ID], &account->user_id) &&
            parse_id(fields[PRIMARY_GROUP], account->groups.groups) &&
            (is_number ? account->user_id == number : strcmp(fields[NAME], user) == 0)) {
            buffer_printf(&account->variables, "USER=%s%cHOME=%s%c", fields[NAME], 0, fields[HOME], 0);
            return fields[NAME];
        }
    }
    account->user_id = account->groups.groups[0] = number;
    buffer_printf(&account->variables, "USER=%s%cHOME=/%c", user, 0, 0);
    return is_number ? user : NULL;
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
    *account = (struct account){.user_id = PROTOCOL_USER_ID, .groups = {1, {PROTOCOL_USER_ID}}};
    if (!user)
        return true;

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

    const char *name = find_user(account, user, texts[0].data);
    if (!name)
        vm_end(vm, MAYFLY_ERROR, "the image's /etc/passwd has no user named \"%.100s\"", user);
    else if (!add_groups(&account->groups, name, texts[1].data))
        vm_end(vm, MAYFLY_ERROR, "the user %.100s is in more than %d groups", user, PROTOCOL_GROUPS_MAX);
    buffer_free(&texts[0]);
    buffer_free(&texts[1]);
    return !vm->session.ending && !vm->session.stopped;
}
