/*
 * Generated files are ordinary entries in the tree. A numbered one, such as /proc/7, is made when it is
 * looked up, and is checked at each later lookup. Those whose process, descriptor or terminal has gone are
 * cleared away when another is made.
 */
#include "fs/generator.h"

#include "fs/kinds.h"
#include "task/task.h"

#define NUMBER_DIGITS_MAX 9
#define LINE_MAX_BYTES 512

char *text_extend(struct text *text, size_t size)
{
    if (text->bytes && text->size + size <= text->capacity)
        return text->bytes + text->size;

    size_t capacity = MAX(2 * text->capacity, text->size + size + 1);
    char *bytes = capacity <= MACHINE_CHUNK_SIZE ? heap_allocate(capacity) : NULL;
    if (!bytes) {
        text->failed = true;
        return NULL;
    }
    if (text->bytes)
        memcpy(bytes, text->bytes, text->size);
    heap_free(text->bytes);
    text->bytes = bytes;
    text->capacity = capacity;
    return bytes + text->size;
}

void text_append(struct text *text, const void *bytes, size_t size)
{
    char *end = text_extend(text, size);

    if (end) {
        memcpy(end, bytes, size);
        text->size += size;
    }
}

void text_print(struct text *text, const char *pattern, ...)
{
    char *end = text_extend(text, LINE_MAX_BYTES);
    va_list arguments;

    if (!end)
        return;
    va_start(arguments, pattern);
    text->size += format_list(end, LINE_MAX_BYTES, pattern, arguments);
    va_end(arguments);
}

/* A read from the start generates the text afresh. A read from further on continues in the same text. */
static long generated_read(struct file *file, void *buffer, size_t size, int64_t *offset)
{
    const struct inode *inode = file->inode;
    bool fresh = !file->object || !*offset;

    if (!file->object)
        file->object = heap_allocate(sizeof(struct text));

    struct text *text = file->object;
    if (!text)
        return -ENOMEM;
    if (fresh) {
        if (inode->process_id && !process_find(inode->process_id))
            return -ESRCH;
        text->size = 0;
        text->failed = false;
        if (inode->generator->constant)
            text_append(text, inode->generator->constant, strlen(inode->generator->constant));
        else
            inode->generator->print(text, inode);
    }
    if (text->failed)
        return -ENOMEM;
    if ((uint64_t)*offset >= text->size)
        return 0;
    size = MIN(size, text->size - *offset);
    if (user_copy(buffer, text->bytes + *offset, size))
        return -EFAULT;
    *offset += size;
    return size;
}

static long generated_write(struct file *file, const void *buffer, size_t size, int64_t *offset)
{
    const struct inode *inode = file->inode;
    char text[LINE_MAX_BYTES] = "";

    (void)offset;
    if (inode->process_id && !process_find(inode->process_id))
        return -ESRCH;

    int error = user_copy(text, buffer, MIN(size, sizeof(text) - 1));
    if (!error)
        error = inode->generator->store(inode, text);
    return error ? error : (long)size;
}

static void generated_close(struct file *file)
{
    struct text *text = file->object;

    if (text)
        heap_free(text->bytes);
    heap_free(text);
}

const struct file_operations generator_operations = {
    .read = generated_read, .write = generated_write, .close = generated_close};

long generator_read_link(struct entry *link, char *buffer, size_t size)
{
    const struct generator *generator = link->inode->generator;

    if (generator->print) {
        struct text text = {0};

        generator->print(&text, link->inode);
        size = format(buffer, size, "%.*s", (int)text.size, text.bytes ? text.bytes : "");
        heap_free(text.bytes);
        return text.failed ? -ENOMEM : (long)size;
    }

    struct place place = {0};
    int error = generator->follow(link, &place);
    if (error)
        return error;
    return place.entry ? entry_describe(place.entry, buffer, size) : file_path(place.file, buffer, size);
}

static struct inode *create_inode(const struct inode *parent, const struct generator *generator)
{
    struct inode *inode = inode_create(generator->mode);

    if (!inode)
        return NULL;
    inode->generator = generator;
    inode->volume = generator->volume ? generator->volume : parent->volume;
    inode->user_id = parent->user_id;
    inode->group_id = parent->group_id;
    inode->process_id = parent->process_id;
    inode->subject = parent->subject;
    return inode;
}

static bool add_members(struct entry *directory, const struct generator *generator)
{
    if (generator->child)
        directory->inode->links = 1; /* its subdirectories are not counted */
    for (const struct generator *member = generator->members; member && member->name; member++) {
        struct entry *entry = entry_add(directory, member->name, create_inode(directory->inode, member));

        if (!entry || !add_members(entry, member))
            return false;
    }
    return true;
}

bool generator_mount(struct entry *directory, const struct generator *generator)
{
    struct inode *inode = directory->inode;

    inode->mode = generator->mode;
    inode->generator = generator;
    inode->volume = generator->volume;
    return add_members(directory, generator);
}

static void remove_tree(struct entry *entry)
{
    if (S_ISDIR(entry->inode->mode)) {
        list_for_each_safe (member, &entry->inode->directory.added, struct entry, link)
            remove_tree(member);
    }
    entry_detach(entry);
}

/* -1 unless the name is a number in its shortest form. */
static int parse_number(const char *name, size_t length)
{
    int number = 0;

    if (length > NUMBER_DIGITS_MAX || (length > 1 && name[0] == '0'))
        return -1;
    for (size_t i = 0; i < length; i++) {
        if (name[i] < '0' || name[i] > '9')
            return -1;
        number = number * 10 + name[i] - '0';
    }
    return number;
}

bool generator_numbers(const struct entry *parent, const struct entry *entry)
{
    const struct generator *generator = parent->inode->generator;

    return generator && generator->child && parse_number(entry->name, entry->length) >= 0;
}

uint64_t generator_inode_number(const struct inode *directory, int number)
{
    return (directory->number % UINT16_MAX + 1) << 40 | number;
}

static struct entry *add_child(struct entry *parent, int number)
{
    const struct generator *generator = parent->inode->generator;

    list_for_each_safe (entry, &parent->inode->directory.added, struct entry, link) {
        if (generator_numbers(parent, entry) &&
            generator->next(parent->inode, entry->inode->subject) != entry->inode->subject)
            remove_tree(entry);
    }

    struct inode *inode = create_inode(parent->inode, generator->child);
    if (!inode)
        return NULL;
    inode->number = generator_inode_number(parent->inode, number);
    inode->subject = number;
    if (generator->child->refresh)
        generator->child->refresh(inode);

    char name[NUMBER_DIGITS_MAX + 1];
    format(name, sizeof(name), "%d", number);

    struct entry *entry = entry_add(parent, name, inode);
    if (entry && !add_members(entry, generator->child)) {
        remove_tree(entry);
        return NULL;
    }
    return entry;
}

int generator_find(struct entry *parent, const char *name, size_t length, struct entry **entry)
{
    const struct inode *directory = parent->inode;
    const struct generator *generator = directory->generator;
    int number = generator->child ? parse_number(name, length) : -1;

    if (!parent->attached || (directory->process_id && !process_find(directory->process_id)) ||
        (number >= 0 && generator->next(directory, number) != number)) {
        *entry = NULL;
    } else if (number >= 0 && !*entry) {
        *entry = add_child(parent, number);
        return *entry ? 0 : -ENOMEM;
    } else if (number >= 0 && generator->child->refresh) {
        generator->child->refresh((*entry)->inode);
    } else if (*entry && directory->process_id) {
        /* The process may have changed its user since this was made. */
        (*entry)->inode->user_id = directory->user_id;
        (*entry)->inode->group_id = directory->group_id;
    }
    return 0;
}
