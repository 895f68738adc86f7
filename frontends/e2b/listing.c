/* ListDir, of filesystem.Filesystem. Names come in order, and each folder is followed by what it holds. */
#include "common/fields.h"
#include "frontends/e2b/envd.h"
#include "service/runtime/work.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    LISTING_BYTES_MAX = 64 << 20,
};

/* An entry that waits for its turn. */
struct item {
    char *text;
    char *folder;   /* its path, if what it holds is to be listed too */
    uint64_t depth; /* of that listing */
};

struct listing {
    struct files files;
    struct describer describer;
    struct buffer waiting; /* of items; the last is the next */
    size_t size;           /* of all the entries so far */
    struct buffer reply;
};

static bool take_item(struct listing *listing, struct item *item)
{
    if (!listing->waiting.size)
        return false;
    memcpy(item, listing->waiting.data + listing->waiting.size - sizeof *item, sizeof *item);
    buffer_truncate(&listing->waiting, listing->waiting.size - sizeof *item);
    return true;
}

static void item_free(struct item *item)
{
    free(item->text);
    free(item->folder);
}

static void listing_end(struct listing *listing)
{
    files_end(&listing->files);
    e2b_describer_end(&listing->describer);
    for (struct item item; take_item(listing, &item);)
        item_free(&item);
    buffer_free(&listing->waiting);
    buffer_free(&listing->reply);
}

static int compare_backwards(const void *first, const void *second)
{
    return strcmp(((const struct mayfly_file_entry *)second)->name,
                  ((const struct mayfly_file_entry *)first)->name);
}

static void sort_entries(void *argument)
{
    struct files *files = argument;
    qsort(files->entries, files->entry_count, sizeof *files->entries, compare_backwards);
}

static bool add_items(struct listing *listing, struct request *request, const char *folder, uint64_t depth)
{
    struct files *files = &listing->files;
    if (!files_do(files, MAYFLY_FILE_LIST, folder, &request->error))
        return false;
    work_run_if_large(files->entry_count * sizeof *files->entries, sort_entries, files);
    for (size_t i = 0; i < files->entry_count; i++) {
        fiber_give_way();
        SCOPED(buffer_free) struct buffer path = {0};
        SCOPED(buffer_free) struct buffer text = {0};
        buffer_printf(&path, "%s/%s", folder[1] ? folder : "", files->entries[i].name);
        if (!e2b_write_entry(&text, &listing->describer, request, path.data, &files->entries[i]))
            return false;
        if ((listing->size += text.size) > LISTING_BYTES_MAX)
            return mayfly_fail(&request->error, SERVE_ERROR_TOO_LARGE, "a listing may be at most %d MiB",
                               LISTING_BYTES_MAX >> 20);
        bool goes_on = depth > 1 && S_ISDIR(files->entries[i].mode);
        struct item item = {allocated(strdup(text.data)), goes_on ? allocated(strdup(path.data)) : NULL,
                            depth - 1};
        buffer_append(&listing->waiting, &item, sizeof item);
    }
    return true;
}

bool e2b_list_directory(struct request *request)
{
    struct mayfly_error *error = &request->error;
    SCOPED(listing_end) struct listing listing = {.files.accounts = &listing.describer.accounts};
    SCOPED(buffer_free) struct buffer path = {0};
    yyjson_val *body = request_json(request);
    const char *given = "";
    uint64_t depth = 1;
    if (!body || !field_string(body, "path", &given, error) ||
        !field_count(body, "depth", 0, UINT32_MAX, &depth, error) ||
        !e2b_begin_files(request, &listing.files))
        return false;
    files_locate(&listing.files, &path, given);
    if (!add_items(&listing, request, path.data, depth))
        return false;

    /* Below the first, a folder that has gone or cannot be read shows as empty. */
    buffer_append_string(&listing.reply, "{\"entries\":[");
    for (struct item item; take_item(&listing, &item); fiber_give_way()) {
        json_write_item(&listing.reply);
        buffer_append_string(&listing.reply, item.text);
        bool goes_on = !item.folder || add_items(&listing, request, item.folder, item.depth) ||
                       error->kind == MAYFLY_ERROR_NOT_FOUND || error->kind == MAYFLY_ERROR_INVALID;
        item_free(&item);
        if (!goes_on)
            return false;
    }
    buffer_append_string(&listing.reply, "]}");
    return request_reply_json(request, HTTP_OK, &listing.reply);
}
