/* The host's requests about watchers. Their changes wait here, so they are saved with the rest of a sandbox.
 */
#include "arch/cpu.h"
#include "fs/path.h"
#include "fs/watcher.h"
#include "host/agent.h"
#include "host/file_request.h"

/* The host that listened for news is not there after a restore. */
static void drop_unheard(void)
{
    list_for_each_safe (watcher, &watchers, struct watcher, link)
        if (watcher->woken && watcher->generation != machine->generation)
            watcher_destroy(watcher);
}

static struct watcher *find(const struct request *request)
{
    list_for_each (watcher, &watchers, struct watcher, link)
        if (watcher->id == request->header->offset)
            return watcher;
    return NULL;
}

int start_watching(struct request *request)
{
    struct entry *folder;
    int error = path_find_entry(AT_FDCWD, request->path, 0, &folder);
    if (error)
        return error;
    if (!folder || !S_ISDIR(folder->inode->mode))
        return -ENOTDIR;
    if (!caller_may(folder->inode, R_OK))
        return -EACCES;
    if (find(request))
        return -EEXIST;

    unsigned count = 0;
    list_for_each (watcher, &watchers, struct watcher, link)
        count++;
    if (count == PROTOCOL_WATCHERS_MAX)
        return -EMFILE;
    struct watcher *watcher = watcher_create(folder);
    if (!watcher)
        return -ENOMEM;
    watcher->id = request->header->offset;
    watcher->is_recursive = request->flags & PROTOCOL_FILE_RECURSIVE;
    watcher->woken = request->flags & PROTOCOL_FILE_ANNOUNCE ? &agent_queue : NULL;
    watcher->generation = machine->generation;
    return 0;
}

/* Programs run while the reply is sent. What they change then is left for the next request. */
int take_changes(struct request *request)
{
    struct watcher *watcher = find(request);
    if (!watcher)
        return -ENOENT;
    size_t left = watcher->changes.size;
    int error = reserve_reply(request, MIN(left, PAGE_SIZE - sizeof(struct reply)));
    watcher->last_written = NULL;
    while (!error && !watcher->has_lost && left) {
        request->filled = buffer_take(&watcher->changes, request->reply->data, MIN(left, request->capacity));
        left -= request->filled;
        if (left)
            send_reply(request, PROTOCOL_MORE);
    }
    return watcher->has_lost ? -EOVERFLOW : error;
}

int stop_watching(struct request *request)
{
    struct watcher *watcher = find(request);
    if (!watcher)
        return -ENOENT;
    watcher_destroy(watcher);
    return 0;
}

/* Only the agent destroys a watcher, so the list stays whole while this blocks. */
bool agent_send_news(void)
{
    bool sent = false;
    drop_unheard();
    list_for_each (watcher, &watchers, struct watcher, link) {
        if (watcher->woken && watcher->has_news) {
            watcher->has_news = false;
            agent_send(PROTOCOL_NEWS, 0, watcher->id, NULL, 0);
            sent = true;
        }
    }
    return sent;
}
