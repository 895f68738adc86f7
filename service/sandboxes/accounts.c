/* Asks the guest three questions at once, and has the C library parse the two files among the answers. */
#include "service/sandboxes/accounts.h"

#include "common/report.h"
#include "service/runtime/work.h"
#include "service/sandboxes/files.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TEXT_BYTES_MAX = 1 << 20,
    PARSING_COST = 16, /* a byte takes as long to parse as this many take to copy */
};

enum question {
    PASSWD,
    GROUP,
    WHO,
    QUESTIONS
};

struct reading {
    struct call call; /* first, so that its handler finds the rest */
    struct accounts *accounts;
    uint32_t requests[QUESTIONS];
    struct buffer answers[QUESTIONS];
    int error_numbers[QUESTIONS];
    unsigned answer_count;
};

static void on_event(struct call *call, const struct mayfly_event *event)
{
    struct reading *reading = (struct reading *)call;
    unsigned next = reading->answer_count;
    if (event->type != MAYFLY_EVENT_FILE || next == QUESTIONS || event->request != reading->requests[next])
        return;
    buffer_append(&reading->answers[next], event->bytes.data, event->bytes.size);
    reading->error_numbers[next] = event->error_number == ENOENT ? 0 : event->error_number;
    if (++reading->answer_count == QUESTIONS)
        fiber_wake(call->fiber);
}

static void reading_end(struct reading *reading)
{
    call_end(&reading->call);
    for (int i = 0; i < QUESTIONS; i++)
        buffer_free(&reading->answers[i]);
}

static bool next_user(FILE *file, char *room, size_t size, struct account *account)
{
    struct passwd user, *found;
    if (fgetpwent_r(file, &user, room, size, &found) != 0)
        return false;
    *account = (struct account){allocated(strdup(user.pw_name)), user.pw_uid, user.pw_gid,
                                allocated(strdup(user.pw_dir && user.pw_dir[0] == '/' ? user.pw_dir : "/"))};
    return true;
}

static bool next_group(FILE *file, char *room, size_t size, struct account *account)
{
    struct group group, *found;
    if (fgetgrent_r(file, &group, room, size, &found) != 0)
        return false;
    struct buffer members = {0};
    buffer_append_byte(&members, ',');
    for (char **member = group.gr_mem; member && *member; member++)
        buffer_printf(&members, "%s,", *member);
    *account = (struct account){allocated(strdup(group.gr_name)), group.gr_gid, .text = members.data};
    return true;
}

static void parse_list(struct account_list *list, const struct buffer *text,
                       bool (*next)(FILE *file, char *room, size_t size, struct account *account))
{
    if (!text->size)
        return;
    /* Enough for the longest line, and for a pointer to each of its members. */
    size_t size = (text->size + 8) * (1 + sizeof(char *));
    char *room = allocated(malloc(size));
    FILE *file = allocated(fmemopen(text->data, text->size, "r"));
    struct buffer items = {0};
    for (struct account account; next(file, room, size, &account); list->count++)
        buffer_append(&items, &account, sizeof account);
    list->items = (struct account *)items.data;
    fclose(file);
    free(room);
}

static void parse(void *argument)
{
    struct reading *reading = argument;
    struct accounts *accounts = reading->accounts;
    parse_list(&accounts->users, &reading->answers[PASSWD], next_user);
    parse_list(&accounts->groups, &reading->answers[GROUP], next_group);
    accounts->users.error_number = reading->error_numbers[PASSWD];
    accounts->groups.error_number = reading->error_numbers[GROUP];
    struct mayfly_bytes who = buffer_bytes(&reading->answers[WHO]);
    accounts->knows_image_user = bytes_take(&who, &accounts->image_user_id, sizeof(uint32_t)) &&
                                 bytes_take(&who, &accounts->image_group_id, sizeof(uint32_t));
}

bool accounts_read(struct accounts *accounts, struct sandbox *sandbox, struct mayfly_error *error)
{
    if (accounts->are_read)
        return true;
    SCOPED(reading_end) struct reading reading = {.call.on_event = on_event, .accounts = accounts};
    if (!call_begin(&reading.call, sandbox, error) || !call_vm(&reading.call, error))
        return false;
    for (int i = 0; i < QUESTIONS; i++) {
        struct mayfly_file_request request = {.operation = i == WHO ? MAYFLY_FILE_WHO : MAYFLY_FILE_READ,
                                              .file.path = i == PASSWD ? "/etc/passwd" : "/etc/group",
                                              .max_bytes = TEXT_BYTES_MAX,
                                              .as_root = true};
        reading.requests[i] = mayfly_vm_file(sandbox->vm, &request);
    }
    for (double deadline_s = clock_now_s() + FILES_ANSWER_S; reading.answer_count < QUESTIONS;) {
        if (clock_now_s() >= deadline_s)
            return files_fail_unanswered(error);
        if (!call_sleep(&reading.call, deadline_s, error))
            return false;
    }
    work_run_if_large((reading.answers[PASSWD].size + reading.answers[GROUP].size) * PARSING_COST, parse,
                      &reading);
    accounts->are_read = true;
    return true;
}

static void free_list(struct account_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].text);
    }
    free(list->items);
}

void accounts_free(struct accounts *accounts)
{
    free_list(&accounts->users);
    free_list(&accounts->groups);
    *accounts = (struct accounts){0};
}

const struct account *account_with_id(const struct account_list *list, uint32_t id)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].id == id)
            return &list->items[i];
    return NULL;
}

const struct account *account_with_name(const struct account_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].name, name) == 0)
            return &list->items[i];
    return NULL;
}
