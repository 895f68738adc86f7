/*
 * Loading keeps only each row's text and task. A problem is parsed when a sample first needs it, and stays
 * parsed for the next. Each time PARSED_BYTES_MAX of rows have been parsed, those not in use are dropped.
 */
#include "grader/formats/problem_set.h"

#include "common/report.h"
#include "grader/formats/rows.h"
#include "grader/formats/spool.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define PARSED_BYTES_MAX (128 << 20)

struct parsed {
    yyjson_doc *document;
    struct problem problem;
    bool readable;
    struct mayfly_error error;
};

struct entry {
    struct buffer task;
    const struct format *format;
    uint64_t line, place;
    size_t offset, size; /* of its row in the spool */
    bool by_index;       /* it is named by verl's extra_info.index */
    bool marked;
    unsigned users;
    pthread_mutex_t lock; /* held while parsing */
    struct parsed *parsed;
};

struct problem_set {
    struct entry *entries; /* sorted by task */
    size_t count, capacity;
    size_t *places; /* for each row of the file, where it is in `entries` */
    struct spool spool;
    struct problem_set_facts facts;
    pthread_mutex_t lock; /* for each entry's users, and parsed_bytes */
    size_t parsed_bytes;
};

static yyjson_val *index_of(yyjson_val *row)
{
    return json_get(json_get(row, "extra_info"), "index");
}

static yyjson_val *id_of(yyjson_val *row, bool any_key)
{
    yyjson_val *id = json_get(row, "task_id") ?: json_get(row, "question_id") ?: json_get(row, "problem_id");
    if (!id && json_get(row, "doc")) /* lm-eval keeps the data set's row there */
        id = id_of(json_get(row, "doc"), any_key);
    if (id || !any_key)
        return id;
    id = json_get(json_get(row, "metadata"), "problem_id") ?: json_get(row, "id") ?: json_get(row, "name");
    return id ?: index_of(row) ?: json_get(row, "instance_id");
}

bool task_of_row(yyjson_val *row, bool any_key, struct mayfly_bytes *task)
{
    yyjson_val *id = id_of(row, any_key);
    if (!yyjson_is_raw(id)) {
        *task = json_get_bytes(id);
        return yyjson_is_str(id);
    }
    *task = (struct mayfly_bytes){yyjson_get_raw(id), yyjson_get_len(id)};
    if (task->size > 2 && memcmp((const char *)task->data + task->size - 2, ".0", 2) == 0)
        task->size -= 2;
    return true;
}

void task_of_problem(struct buffer *task, yyjson_val *row, const struct format *format, uint64_t place)
{
    struct mayfly_bytes name;
    bool by_place = format->names_repeat && !json_get(row, "id");
    if (task_of_row(row, !by_place, &name))
        buffer_append(task, name.data, name.size);
    else
        buffer_printf(task, "%" PRIu64, place);
}

static int compare_task(const void *key, const void *element)
{
    const struct mayfly_bytes *task = key;
    const struct entry *entry = element;
    if (task->size != entry->task.size)
        return task->size < entry->task.size ? -1 : 1;
    return task->size ? memcmp(task->data, entry->task.data, task->size) : 0;
}

static int compare_entries(const void *first, const void *second)
{
    struct mayfly_bytes task = buffer_bytes(&((const struct entry *)first)->task);
    return compare_task(&task, second);
}

static struct entry *find(const struct problem_set *set, struct mayfly_bytes task)
{
    return bsearch(&task, set->entries, set->count, sizeof *set->entries, compare_task);
}

static void add_entry(struct problem_set *set, const struct row *row, yyjson_val *root,
                      const struct format *format)
{
    if (set->count == set->capacity) {
        set->capacity = 2 * set->capacity + 256;
        set->entries = allocated(reallocarray(set->entries, set->capacity, sizeof *set->entries));
    }
    struct entry *entry = &set->entries[set->count];
    *entry = (struct entry){.format = format,
                            .line = row->line,
                            .place = set->count,
                            .by_index = index_of(root) && id_of(root, true) == index_of(root),
                            .offset = set->spool.size,
                            .size = row->text.size,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    task_of_problem(&entry->task, root, format, set->count);
    set->facts.unmarked = ++set->count;
    set->facts.hash = row_hash(row, set->facts.hash);
    set->facts.image = set->facts.image ?: format->image;
    if (format->never_strict)
        set->facts.never_strict = format->name;
}

static bool add_row(struct problem_set *set, const struct row *row, const struct format *format,
                    struct mayfly_error *error)
{
    if (row->failure)
        return fail_invalid(error, "%s", row->failure);
    yyjson_doc *document = json_parse(row->text, error);
    if (!document)
        return false;
    format = format ?: format_detect(yyjson_doc_get_root(document), error);
    if (format)
        add_entry(set, row, yyjson_doc_get_root(document), format);
    yyjson_doc_free(document);
    return format && spool_append(&set->spool, row->text, error);
}

/* Returns the second of two entries that have one task, or NULL. */
static struct entry *sort_and_find_repeat(struct problem_set *set)
{
    qsort(set->entries, set->count, sizeof *set->entries, compare_entries);
    for (struct entry *entry = set->entries + 1; entry < set->entries + set->count; entry++) {
        if (compare_entries(entry - 1, entry) == 0)
            return entry;
    }
    return NULL;
}

/*
 * Training files are often merged from several, whose indexes each start at 0. The new names are no numbers,
 * so that a sample which gives an index is not graded by the wrong problem.
 */
static void rename_by_place(struct problem_set *set)
{
    for (struct entry *entry = set->entries; entry < set->entries + set->count; entry++) {
        if (entry->by_index) {
            buffer_truncate(&entry->task, 0);
            buffer_printf(&entry->task, "#%" PRIu64, entry->place);
        }
    }
}

static bool sort_entries(struct problem_set *set, struct mayfly_error *error)
{
    if (!set->count)
        return fail_invalid(error, "it holds no problems");
    const struct entry *repeat = sort_and_find_repeat(set);
    if (repeat && (repeat->by_index || repeat[-1].by_index)) {
        rename_by_place(set);
        repeat = sort_and_find_repeat(set);
    }
    if (repeat)
        return fail_invalid(error, "lines %" PRIu64 " and %" PRIu64 " are both task \"%.100s\"",
                            repeat[-1].line, repeat->line, repeat->task.data ?: "");
    set->places = allocated(calloc(set->count, sizeof *set->places));
    for (size_t i = 0; i < set->count; i++)
        set->places[set->entries[i].place] = i;
    return true;
}

struct problem_set *problem_set_load(int fd, const struct format *format, struct mayfly_error *error)
{
    struct problem_set *set = allocated(malloc(sizeof *set));
    *set = (struct problem_set){.spool.fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct rows *rows = rows_open(fd);
    bool loaded = true;
    for (struct row row; loaded && rows_next(rows, &row);) {
        struct mayfly_error cause;
        loaded = add_row(set, &row, format, &cause);
        if (!loaded)
            mayfly_fail(error, cause.kind, "line %" PRIu64 ": %s", row.line, cause.message);
    }
    rows_close(rows);
    if (loaded && sort_entries(set, error))
        return set;
    problem_set_free(set);
    return NULL;
}

static void drop_parsed(struct entry *entry)
{
    if (!entry->parsed)
        return;
    problem_free(&entry->parsed->problem);
    yyjson_doc_free(entry->parsed->document);
    free(entry->parsed);
    entry->parsed = NULL;
}

void problem_set_free(struct problem_set *set)
{
    if (!set)
        return;
    for (size_t i = 0; i < set->count; i++) {
        drop_parsed(&set->entries[i]);
        buffer_free(&set->entries[i].task);
    }
    spool_free(&set->spool);
    free(set->entries);
    free(set->places);
    free(set);
}

static void make_room(struct problem_set *set, size_t size)
{
    pthread_mutex_lock(&set->lock);
    if (set->parsed_bytes > PARSED_BYTES_MAX) {
        set->parsed_bytes = 0;
        for (struct entry *entry = set->entries; entry < set->entries + set->count; entry++) {
            if (!entry->users)
                drop_parsed(entry);
        }
    }
    set->parsed_bytes += size;
    pthread_mutex_unlock(&set->lock);
}

struct problem *problem_set_acquire(struct problem_set *set, struct mayfly_bytes task,
                                    struct mayfly_error *error)
{
    struct entry *entry = find(set, task);
    if (!entry) {
        mayfly_fail(error, MAYFLY_ERROR_INVALID, "the problems have no task \"%.*s\"",
                    task.size < 100 ? (int)task.size : 100, (const char *)task.data);
        return NULL;
    }
    pthread_mutex_lock(&set->lock);
    entry->users++;
    pthread_mutex_unlock(&set->lock);

    pthread_mutex_lock(&entry->lock);
    if (!entry->parsed) {
        make_room(set, entry->size);
        struct parsed *fresh = entry->parsed = allocated(calloc(1, sizeof *fresh));
        fresh->document = spool_parse(&set->spool, entry->offset, entry->size, &fresh->error);
        yyjson_val *root = yyjson_doc_get_root(fresh->document);
        fresh->readable =
            root && format_read(entry->format, root, PROBLEM_SHARED, &fresh->problem, &fresh->error);
    }
    struct parsed *parsed = entry->parsed;
    pthread_mutex_unlock(&entry->lock);
    if (parsed->readable)
        return &parsed->problem;
    mayfly_fail(error, parsed->error.kind, "the problem at line %" PRIu64 ": %s", entry->line,
                parsed->error.message);
    problem_set_release(set, task);
    return NULL;
}

void problem_set_release(struct problem_set *set, struct mayfly_bytes task)
{
    struct entry *entry = find(set, task);
    pthread_mutex_lock(&set->lock);
    entry->users--;
    pthread_mutex_unlock(&set->lock);
}

void problem_set_mark(struct problem_set *set, struct mayfly_bytes task)
{
    struct entry *entry = find(set, task);
    if (entry && !entry->marked) {
        entry->marked = true;
        set->facts.unmarked--;
    }
}

bool problem_set_task_at(const struct problem_set *set, uint64_t place, struct mayfly_bytes *task)
{
    if (place < set->count)
        *task = buffer_bytes(&set->entries[set->places[place]].task);
    return place < set->count;
}

struct problem_set_facts problem_set_facts(const struct problem_set *set)
{
    return set->facts;
}
