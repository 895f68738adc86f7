/* Describes a file as E2B's clients expect: with its owner's name, its metadata, and where a link leads. */
#include "frontends/e2b/envd.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

void e2b_describer_end(struct describer *describer)
{
    files_end(&describer->files);
    describer->files = (struct files){0};
    accounts_free(&describer->accounts);
}

static bool describer_begin(struct describer *describer, struct sandbox *sandbox, struct mayfly_error *error)
{
    return describer->files.call.sandbox || (accounts_read(&describer->accounts, sandbox, error) &&
                                             files_begin(&describer->files, sandbox, true, error));
}

static void write_owner(struct buffer *text, const char *key, const struct account_list *list, unsigned id)
{
    const struct account *account = account_with_id(list, id);
    char number[16];
    snprintf(number, sizeof number, "%u", id);
    member_string(text, key, account ? account->name : id ? number : "root");
}

/* As Go writes a mode: a letter for each thing that is special about the file, or else a dash. */
static void write_permissions(struct buffer *text, unsigned mode)
{
    const bool is_special[] = {S_ISDIR(mode),  S_ISLNK(mode),  S_ISBLK(mode) || S_ISCHR(mode),
                               S_ISFIFO(mode), S_ISSOCK(mode), mode & S_ISUID,
                               mode & S_ISGID, S_ISCHR(mode),  mode & S_ISVTX};
    char letters[sizeof is_special + 10] = "-", *next = letters;
    for (size_t i = 0; i < sizeof is_special; i++)
        if (is_special[i])
            *next++ = "dLDpSugct"[i];
    next += next == letters;
    for (int bit = 0; bit < 9; bit++)
        *next++ = (char)(mode & (S_IRUSR >> bit) ? "rwx"[bit % 3] : '-');
    member_string(text, "permissions", letters);
}

/* A file may go while it is being described, and an earlier release's kernel lacks the later operations. */
static bool ask_if_possible(struct files *files, enum mayfly_file_operation operation, const char *path,
                            bool *answered, struct mayfly_error *error)
{
    *answered = files_do(files, operation, path, error);
    return *answered || files->error_number || error->kind == MAYFLY_ERROR_INVALID;
}

/*
 * To E2B's clients, a link has the type, the mode and the metadata of the file that it leads to, and that
 * file's real path as its target. Only one that leads nowhere is of the type of links.
 */
bool e2b_write_entry(struct buffer *text, struct describer *describer, struct request *request,
                     const char *path, const struct mayfly_file_entry *entry)
{
    struct files *files = &describer->files;
    bool is_followed = false, has_items = false;
    if (!describer_begin(describer, request->sandbox, &request->error) ||
        (S_ISLNK(entry->mode) && e2b_is_from_its_client(request) &&
         !ask_if_possible(files, MAYFLY_FILE_FOLLOW, path, &is_followed, &request->error)))
        return false;
    const struct mayfly_file_entry *real = is_followed ? &files->entries[0] : entry;

    buffer_append_byte(text, '{');
    member_string(text, "name", path[1] ? strrchr(path, '/') + 1 : path);
    member_string(text, "path", path);
    member_string(text, "type",
                  S_ISDIR(real->mode)   ? "FILE_TYPE_DIRECTORY"
                  : S_ISLNK(real->mode) ? "FILE_TYPE_SYMLINK"
                                        : "FILE_TYPE_FILE");
    member_number(text, "size", entry->size);
    member_number(text, "mode", real->mode & ACCESSPERMS);
    write_permissions(text, entry->mode);
    write_owner(text, "owner", &describer->accounts.users, entry->user_id);
    write_owner(text, "group", &describer->accounts.groups, entry->group_id);
    member_time(text, "modifiedTime", (double)entry->modified_ns / 1e9);
    if (S_ISLNK(entry->mode))
        member_string(text, "symlinkTarget", real->target);
    if (real->has_metadata &&
        !ask_if_possible(files, MAYFLY_FILE_GET_METADATA, path, &has_items, &request->error))
        return false;
    if (has_items)
        e2b_write_metadata(text, buffer_bytes(&files->content));
    buffer_append_byte(text, '}');
    return true;
}
