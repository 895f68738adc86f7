/*
 * Finding, adding, removing and moving names. A directory's hash table has only the entries that have been
 * needed so far, and a miss searches the image. Removing one of the image's names leaves a marker, an entry
 * with no inode, in a second table.
 */
#include "fs/entry.h"

#include "fs/generator.h"
#include "fs/notify.h"
#include "fs/room.h"

#define TABLE_SIZE_MIN 8
#define TABLE_SIZE_MAX (MACHINE_CHUNK_SIZE / 2 / sizeof(struct entry *))
#define LINKS_UNCOUNTED 1 /* a directory with this count of links tells find(1) not to rely on it */

struct entry *entry_root;

static struct entry **bucket_of(const struct name_table *table, const char *name, size_t length)
{
    uint32_t hash = 2166136261U; /* FNV-1a */

    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)name[i]) * 16777619U;
    return &table->buckets[(hash ^ hash >> 16) & (table->size - 1)];
}

static struct entry *table_find(const struct name_table *table, const char *name, size_t length)
{
    struct entry *entry = table->count ? *bucket_of(table, name, length) : NULL;

    while (entry && (entry->length != length || memcmp(entry->name, name, length) != 0))
        entry = entry->next_in_bucket;
    return entry;
}

struct entry *name_table_next(const struct name_table *table, const struct entry *entry)
{
    if (entry && entry->next_in_bucket)
        return entry->next_in_bucket;

    size_t index = entry ? bucket_of(table, entry->name, entry->length) - table->buckets + 1 : 0;
    while (index < table->size && !table->buckets[index])
        index++;
    return index < table->size ? table->buckets[index] : NULL;
}

static void table_insert(struct name_table *table, struct entry *entry)
{
    struct entry **bucket = bucket_of(table, entry->name, entry->length);

    entry->next_in_bucket = *bucket;
    *bucket = entry;
    table->count++;
}

static void table_remove(struct name_table *table, struct entry *entry)
{
    struct entry **slot = bucket_of(table, entry->name, entry->length);

    while (*slot != entry)
        slot = &(*slot)->next_in_bucket;
    *slot = entry->next_in_bucket;
    table->count--;
}

/* Readies the table for an insertion. A table that has buckets still works if it cannot grow. */
static bool table_reserve(struct name_table *table)
{
    if (table->count < table->size || table->size == TABLE_SIZE_MAX)
        return true;

    struct name_table larger = {.size = table->size ? table->size * 2 : TABLE_SIZE_MIN};
    larger.buckets = heap_allocate(larger.size * sizeof(struct entry *));
    if (!larger.buckets)
        return table->size != 0;
    for (size_t i = 0; i < table->size; i++) {
        for (struct entry *entry = table->buckets[i], *next; entry; entry = next) {
            next = entry->next_in_bucket;
            table_insert(&larger, entry);
        }
    }
    heap_free(table->buckets);
    *table = larger;
    return true;
}

static struct directory *directory_of(const struct entry *entry)
{
    return &entry->parent->inode->directory;
}

static struct entry *allocate(const char *name, size_t length)
{
    struct entry *entry = heap_allocate(offsetof(struct entry, first_name) + length + 1);

    if (!entry)
        return NULL;
    room_count_names(1);
    entry->name = memcpy(entry->first_name, name, length);
    entry->length = length;
    entry->references = 1;
    return entry;
}

struct entry *entry_create(struct entry *parent, const char *name, size_t length, struct inode *inode)
{
    struct entry *entry = inode ? allocate(name, length) : NULL;

    if (!entry) {
        inode_release(inode);
        return NULL;
    }
    entry->parent = entry_hold(parent);
    entry->inode = inode;
    return entry;
}

struct entry *entry_hold(struct entry *entry)
{
    entry->references++;
    return entry;
}

static void free_name(struct entry *entry)
{
    if (entry->name != entry->first_name)
        heap_free(entry->name);
}

void entry_release(struct entry *entry)
{
    while (entry && !--entry->references) {
        struct entry *parent = entry->parent;

        if (entry->inode->watches && (!entry->inode->links || entry->inode->references == 1))
            notify_gone(entry->inode);
        inode_release(entry->inode);
        free_name(entry);
        heap_free(entry);
        room_count_names(-1);
        entry = parent;
    }
}

static bool set_layers(struct inode *inode, const erofs_node_t *stack)
{
    size_t count = 1;

    while (stack[count])
        count++;
    inode->directory.layers = heap_allocate((count + 1) * sizeof(*stack));
    if (!inode->directory.layers)
        return false;
    memcpy(inode->directory.layers, stack, count * sizeof(*stack));
    if (count > 1)
        inode->links = LINKS_UNCOUNTED;
    return true;
}

/* In a damaged layer, a directory may hold itself. A walk of that tree would never end. */
static bool is_ancestor(const struct entry *entry, erofs_node_t node)
{
    while (entry->inode->number != node && entry != entry_root)
        entry = entry->parent;
    return entry->inode->number == node;
}

bool directory_has_removed(const struct directory *directory, const char *name, size_t length)
{
    return table_find(&directory->hidden, name, length) != NULL;
}

static int find_in_image(struct entry *parent, const char *name, size_t length, struct entry **found)
{
    struct directory *directory = &parent->inode->directory;
    erofs_node_t nodes[OVERLAY_STACK_SIZE];
    struct erofs_status status;

    if (directory_has_removed(directory, name, length))
        return 0;

    int error = overlay_find(directory->layers, name, length, nodes, &status);
    if (error || !nodes[0])
        return error;
    if (S_ISDIR(status.mode) && is_ancestor(parent, nodes[0]))
        return -EIO;

    struct entry *entry = entry_create(parent, name, length, inode_from_image(nodes[0], &status));
    if (!entry || !table_reserve(&directory->names) ||
        (S_ISDIR(status.mode) && !set_layers(entry->inode, nodes))) {
        entry_release(entry);
        return -ENOMEM;
    }
    entry->attached = entry->from_image = true;
    table_insert(&directory->names, entry);
    *found = entry;
    return 0;
}

int entry_find(struct entry *parent, const char *name, size_t length, struct entry **entry)
{
    struct inode *inode = parent->inode;

    *entry = table_find(&inode->directory.names, name, length);
    if (inode->generator)
        return generator_find(parent, name, length, entry);
    if (*entry || !inode->directory.layers)
        return 0;
    return find_in_image(parent, name, length, entry);
}

int directory_list_image(const struct directory *directory, uint64_t *position, struct erofs_name *name)
{
    int result = 0;

    while (directory->layers && (result = overlay_list(directory->layers, position, name)) > 0 &&
           directory_has_removed(directory, name->text, name->length))
        ++*position;
    return result;
}

void directory_destroy(struct directory *directory)
{
    for (size_t i = 0; i < directory->hidden.size; i++) {
        for (struct entry *marker = directory->hidden.buckets[i], *next; marker; marker = next) {
            next = marker->next_in_bucket;
            heap_free(marker);
            room_count_names(-1);
        }
    }
    heap_free(directory->hidden.buckets);
    heap_free(directory->names.buckets);
    heap_free(directory->layers);
}

static void count_subdirectory(const struct entry *entry, int change)
{
    if (S_ISDIR(entry->inode->mode) && entry->parent->inode->links != LINKS_UNCOUNTED)
        entry->parent->inode->links += change;
}

static void list_as_added(struct entry *entry)
{
    entry->serial = directory_of(entry)->next_serial++;
    list_append(&directory_of(entry)->added, &entry->link);
}

/* Turns an entry of the image into an added one. Programs see the change only in the order of a listing. */
static bool leave_image(struct entry *entry)
{
    if (!entry->from_image)
        return true;

    struct name_table *hidden = &directory_of(entry)->hidden;
    struct entry *marker = table_reserve(hidden) ? allocate(entry->name, entry->length) : NULL;
    if (!marker)
        return false;
    table_insert(hidden, marker);
    entry->from_image = false;
    list_as_added(entry);
    return true;
}

static void put_in(struct entry *entry)
{
    table_insert(&directory_of(entry)->names, entry);
    list_as_added(entry);
    count_subdirectory(entry, 1);
}

static void take_out(struct entry *entry)
{
    table_remove(&directory_of(entry)->names, entry);
    list_remove(&entry->link);
    count_subdirectory(entry, -1);
}

/* Takes over the caller's reference when it succeeds. */
static int entry_attach(struct entry *entry)
{
    if (!table_reserve(&directory_of(entry)->names))
        return -ENOMEM;
    put_in(entry);
    entry->attached = true;
    entry->inode->links += S_ISDIR(entry->inode->mode) ? 2 : 1;
    return 0;
}

struct entry *entry_add(struct entry *parent, const char *name, struct inode *inode)
{
    struct entry *entry = entry_create(parent, name, strlen(name), inode);

    if (entry && entry_attach(entry)) {
        entry_release(entry);
        return NULL;
    }
    return entry;
}

static void remove_added(struct entry *entry)
{
    take_out(entry);
    entry->attached = false;
    entry->inode->links = S_ISDIR(entry->inode->mode) ? 0 : entry->inode->links - 1;
    entry_release(entry);
}

int entry_detach(struct entry *entry)
{
    if (!leave_image(entry))
        return -ENOMEM;
    remove_added(entry);
    return 0;
}

static char *copy_name(const char *name)
{
    size_t size = strlen(name) + 1;
    char *copy = heap_allocate(size);

    return copy ? memcpy(copy, name, size) : NULL;
}

/*
 * Gives an entry a new parent and name. The old parent is attached to the tree, so it outlives the reference
 * that it loses here.
 */
static void put_in_as(struct entry *entry, struct entry *parent, char *name)
{
    free_name(entry);
    entry->provided = false;
    entry->name = name;
    entry->length = strlen(name);
    entry->parent->references--;
    entry->parent = entry_hold(parent);
    put_in(entry);
}

int entry_move(struct entry *entry, struct entry *parent, const char *name, struct entry *replaced)
{
    char *copy = copy_name(name);

    if (!copy || !table_reserve(&parent->inode->directory.names) || !leave_image(entry) ||
        (replaced && !leave_image(replaced))) {
        heap_free(copy);
        return -ENOMEM;
    }
    if (replaced)
        remove_added(replaced);
    take_out(entry);
    put_in_as(entry, parent, copy);
    return 0;
}

int entry_exchange(struct entry *first, struct entry *second)
{
    char *first_name = copy_name(first->name), *second_name = copy_name(second->name);
    struct entry *first_parent = first->parent;

    if (!first_name || !second_name || !leave_image(first) || !leave_image(second)) {
        heap_free(first_name);
        heap_free(second_name);
        return -ENOMEM;
    }
    take_out(first);
    take_out(second);
    put_in_as(first, second->parent, second_name);
    put_in_as(second, first_parent, first_name);
    return 0;
}

long entry_path(const struct entry *entry, const struct entry *root, char *buffer, size_t size)
{
    if (root != entry_root && !entry_is_within(entry, root))
        root = entry_root;

    size_t length = entry == root;
    for (const struct entry *step = entry; step != root; step = step->parent)
        length += step->length + 1;
    if (length >= size)
        return -ENAMETOOLONG;

    char *end = buffer + length;
    *end = '\0';
    buffer[0] = '/';
    for (; entry != root; entry = entry->parent) {
        end -= entry->length;
        memcpy(end, entry->name, entry->length);
        *--end = '/';
    }
    return length;
}

bool entry_is_within(const struct entry *entry, const struct entry *ancestor)
{
    while (entry != ancestor && entry != entry_root)
        entry = entry->parent;
    return entry == ancestor;
}

void entry_start(const erofs_node_t *stack)
{
    struct erofs_status status;
    struct inode *inode = erofs_read_status(stack[0], &status) ? NULL : inode_from_image(stack[0], &status);

    entry_root = allocate("", 0);
    if (!inode || !entry_root || !set_layers(inode, stack))
        panic("no memory for the root directory");
    entry_root->inode = inode;
    entry_root->parent = entry_root;
    entry_root->attached = true;
}
