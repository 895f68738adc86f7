/* Each change is offered to every watcher, which looks whether it lies under its folder. */
#include "fs/watcher.h"

#include "abi/protocol.h"
#include "fs/room.h"
#include "task/wait.h"

#include <sys/inotify.h>

struct list watchers;

struct watcher *watcher_create(struct entry *folder)
{
    struct watcher *watcher = heap_allocate(sizeof *watcher);
    if (watcher) {
        watcher->folder = entry_hold(folder);
        list_append(&watchers, &watcher->link);
    }
    return watcher;
}

static void stop(struct watcher *watcher)
{
    if (watcher->folder)
        entry_release(watcher->folder);
    watcher->folder = NULL;
}

void watcher_destroy(struct watcher *watcher)
{
    list_remove(&watcher->link);
    stop(watcher);
    buffer_clear(&watcher->changes);
    heap_free(watcher);
}

/* A `size` of 0 stands for a change that cannot be put into words. */
static void add(struct watcher *watcher, const char *record, size_t size)
{
    if (!size || watcher->changes.size + size > PROTOCOL_CHANGES_MAX || !room_for(PAGE_SIZE) ||
        buffer_append(&watcher->changes, record, size) != (long)size) {
        watcher->has_lost = true;
        buffer_clear(&watcher->changes);
        stop(watcher);
    }
    watcher->has_news = true;
    if (watcher->woken)
        wait_wake(watcher->woken);
}

static void add_below(struct watcher *watcher, const struct entry *entry, enum protocol_change change)
{
    /* The path's first slash makes way for the kind of change. */
    static char record[PATH_MAX + 1 + NAME_MAX + 1];
    long length =
        entry->parent == watcher->folder ? 0 : entry_path(entry->parent, watcher->folder, record, PATH_MAX);
    if (length >= 0)
        length += format(record + length, sizeof record - length, "/%s", entry->name) + 1;
    record[0] = change;
    add(watcher, record, MAX(length, 0));
}

static void tell(struct watcher *watcher, const struct entry *entry, enum protocol_change change)
{
    struct entry *folder = watcher->folder;
    if (!folder->attached && folder != entry_root) {
        add(watcher, (char[]){PROTOCOL_CHANGE_REMOVE, '.', 0}, 3);
        stop(watcher);
    } else if (entry->inode == folder->inode) {
        add(watcher, (char[]){change, '.', 0}, 3);
        if (change == PROTOCOL_CHANGE_RENAME)
            stop(watcher);
    } else if (watcher->is_recursive ? entry_is_within(entry->parent, folder) : entry->parent == folder) {
        const struct entry *written = change == PROTOCOL_CHANGE_WRITE ? entry : NULL;
        if (!written || written != watcher->last_written || !watcher->changes.size)
            add_below(watcher, entry, change);
        watcher->last_written = written;
    }
}

void watchers_tell(const struct entry *entry, uint32_t mask)
{
    enum protocol_change change = mask & (IN_CREATE | IN_MOVED_TO) ? PROTOCOL_CHANGE_CREATE
                                  : mask & IN_MODIFY               ? PROTOCOL_CHANGE_WRITE
                                  : mask & IN_DELETE               ? PROTOCOL_CHANGE_REMOVE
                                  : mask & IN_MOVED_FROM           ? PROTOCOL_CHANGE_RENAME
                                  : mask & IN_ATTRIB               ? PROTOCOL_CHANGE_ATTRIBUTES
                                                                   : 0;
    list_for_each (watcher, &watchers, struct watcher, link)
        if (change && watcher->folder)
            tell(watcher, entry, change);
}
