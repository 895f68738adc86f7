/*
 * Finding the changes. Only a name that is in memory can have changed, so the walk visits just those, with
 * two exceptions. A directory of the image that has moved is new with all that it holds. And a changed file
 * that has hard links may have names that were never looked up, anywhere in the image.
 */
#include "fs/changes.h"

#include <dirent.h>

/* A directory that is still to be searched. */
struct visit {
    struct list link;
    struct entry *entry;
    bool is_new; /* nothing in it is where the image has it */
};

struct search {
    struct entry *top;
    struct list *changes, visits;
    bool seeks_links;
    bool found_links; /* a file has turned out to have changed whose other names were not sought */
};

static bool has_changed(const struct inode *inode)
{
    return inode->links && inode->touched;
}

static bool is_added(const struct entry *entry)
{
    return entry != entry_root && !entry->from_image && !entry->provided;
}

static struct change *append(struct search *search, struct entry *entry)
{
    struct change *change = heap_allocate(sizeof(*change));

    if (change) {
        change->entry = entry_hold(entry);
        list_append(search->changes, &change->link);
    }
    return change;
}

/* Lists an entry, unless it is listed already, after those of its directories that are not. */
static int add_entry(struct search *search, struct entry *entry)
{
    while (!entry->marked) {
        struct entry *next = entry;
        while (next != search->top && !next->parent->marked)
            next = next->parent;

        struct change *change = append(search, next);
        if (!change)
            return -ENOMEM;
        next->marked = true;
        change->opaque = S_ISDIR(next->inode->mode) && is_added(next) &&
                         directory_has_removed(&next->parent->inode->directory, next->name, next->length);
    }
    return 0;
}

static int consider(struct search *search, struct entry *entry, bool in_new_directory)
{
    struct inode *inode = entry->inode;
    bool is_new = in_new_directory || is_added(entry);

    if (inode->volume != search->top->inode->volume || inode->generator || S_ISSOCK(inode->mode) ||
        (entry->provided && !is_new && !S_ISDIR(inode->mode)))
        return 0;
    if (S_ISDIR(inode->mode)) {
        struct visit *visit = heap_allocate(sizeof(*visit));

        if (!visit)
            return -ENOMEM;
        *visit = (struct visit){{0}, entry, is_new};
        list_append(&search->visits, &visit->link);
    } else if (is_new && inode->links > 1 && !inode->touched) {
        /* It has moved with its directory. A link cannot span layers, so its other names must come too. */
        inode->touched = search->found_links = true;
    }
    return is_new || has_changed(inode) ? add_entry(search, entry) : 0;
}

/* Brings into memory those of the image's names that the search needs. */
static int load_names(const struct search *search, const struct visit *visit)
{
    struct erofs_name name;
    int result = 0;

    for (uint64_t position = 0;
         (visit->is_new || search->seeks_links) &&
         (result = directory_list_image(&visit->entry->inode->directory, &position, &name)) > 0;
         position++) {
        struct entry *entry;

        if (!visit->is_new && name.type != DT_DIR && name.type != DT_UNKNOWN && !inode_find_shared(name.node))
            continue;
        result = entry_find(visit->entry, name.text, name.length, &entry);
        if (result || !entry)
            return result ? result : -EIO;
    }
    return result;
}

static int add_removal(struct search *search, struct entry *directory, const struct entry *marker)
{
    struct entry *successor;
    int error = entry_find(directory, marker->name, marker->length, &successor);

    if (error || (successor && !S_ISSOCK(successor->inode->mode)))
        return error;

    struct change *change = add_entry(search, directory) ? NULL : append(search, directory);
    if (!change)
        return -ENOMEM;
    change->removed = marker->name;
    return 0;
}

static int search_directory(struct search *search, const struct visit *visit)
{
    const struct directory *directory = &visit->entry->inode->directory;
    int error = load_names(search, visit);

    for (struct entry *marker = NULL;
         !error && !visit->is_new && (marker = name_table_next(&directory->hidden, marker));)
        error = add_removal(search, visit->entry, marker);
    for (struct entry *entry = NULL; !error && (entry = name_table_next(&directory->names, entry));)
        error = consider(search, entry, visit->is_new);
    return error;
}

static int search_tree(struct search *search)
{
    bool in_new_directory = false;

    for (const struct entry *entry = search->top->parent; entry != entry_root; entry = entry->parent)
        in_new_directory |= is_added(entry);
    search->seeks_links = inode_any_shared(has_changed);

    int error = consider(search, search->top, in_new_directory);
    for (struct visit *visit; (visit = list_first(&search->visits, struct visit, link));) {
        if (!error)
            error = search_directory(search, visit);
        list_remove(&visit->link);
        heap_free(visit);
    }
    list_for_each (change, search->changes, struct change, link)
        change->entry->marked = false;
    return error;
}

int changes_collect(struct entry *top, struct list *changes)
{
    struct search search = {.top = top, .changes = changes};
    int error = search_tree(&search);

    if (!error && search.found_links) {
        changes_clear(changes);
        error = search_tree(&search);
    }
    if (error)
        changes_clear(changes);
    return error;
}

void changes_clear(struct list *changes)
{
    list_for_each_safe (change, changes, struct change, link) {
        list_remove(&change->link);
        entry_release(change->entry);
        heap_free(change);
    }
}
