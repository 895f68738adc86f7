/*
 * A program is found by all that its compiler was given, byte for byte, so no client can forge another's. The
 * programs that were used longest ago are dropped when there are too many.
 */
#include "grader/judges/jury_programs.h"

#include "common/files.h"
#include "common/report.h"
#include "grader/formats/source.h"

#include <stdlib.h>

#define KEPT_MAX 1024
#define KEPT_BYTES_MAX (256 << 20)
#define TESTLIB "testlib.h"

struct entry {
    struct jury_program made; /* is first, so that it leads back to its entry */
    struct entry *next;
    struct buffer key;
    unsigned users;
    _Atomic size_t size;
    pthread_mutex_t building;
    bool is_built;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *entries; /* the last that was used comes first */
static uint64_t last_serial;

bool jury_programs_is_header(const char *path)
{
    return source_ends_with(bytes_of_string(path), ".h") || source_ends_with(bytes_of_string(path), ".hpp");
}

/* Later files replace earlier ones: the user's testlib.h, then the row's headers, then the program's own. */
static void list_files(struct buffer *files, struct buffer *testlib, const struct problem *problem,
                       const struct jury_source *source)
{
    char path[PATH_MAX];
    if (source_contains(source->code, TESTLIB) && path_format(path, "%s/" TESTLIB, mayfly_data_directory()) &&
        files_read_whole(testlib, path))
        buffer_append(files, &(struct mayfly_file){TESTLIB, buffer_bytes(testlib), 0},
                      sizeof(struct mayfly_file));
    for (size_t i = 0; i < problem->file_count; i++) {
        if (jury_programs_is_header(problem->files[i].path))
            buffer_append(files, &problem->files[i], sizeof *problem->files);
    }
    buffer_append(files, source->files, source->file_count * sizeof *source->files);
}

static void add_to_key(struct buffer *key, struct mayfly_bytes part)
{
    buffer_append(key, &part.size, sizeof part.size);
    buffer_append(key, part.data, part.size);
}

static void add_words_to_key(struct buffer *key, const char *const *words)
{
    for (; words && *words; words++)
        add_to_key(key, (struct mayfly_bytes){*words, strlen(*words) + 1});
    add_to_key(key, bytes_of_string(""));
}

static struct buffer make_key(const struct grade_options *options, const struct language *language,
                              const struct program_source *source)
{
    struct buffer key = {0};
    buffer_printf(&key, "%llu %a %u;", (unsigned long long)mayfly_image_revision(language->image),
                  options->max_timeout_s, options->max_memory_mib);
    add_words_to_key(&key, (const char *[]){language->image, language->name, source->filename, NULL});
    add_words_to_key(&key, source->more_sources);
    add_words_to_key(&key, source->flags);
    add_to_key(&key, source->code);
    for (size_t i = 0; i < source->file_count; i++) {
        add_to_key(&key, bytes_of_string(source->files[i].path));
        add_to_key(&key, source->files[i].content);
    }
    return key;
}

static void drop_oldest(void)
{
    size_t count = 0, size = 0;
    for (struct entry **link = &entries, *entry; (entry = *link);) {
        size += entry->size;
        if (entry->users || (++count <= KEPT_MAX && size <= KEPT_BYTES_MAX)) {
            link = &entry->next;
            continue;
        }
        *link = entry->next;
        program_free(&entry->made.program);
        buffer_free(&entry->key);
        free(entry);
    }
}

/* Takes over the key. */
static struct entry *find_or_add(struct buffer key)
{
    pthread_mutex_lock(&lock);
    struct entry **link = &entries, *entry;
    while ((entry = *link) &&
           (entry->key.size != key.size || memcmp(entry->key.data, key.data, key.size) != 0))
        link = &entry->next;
    if (entry) {
        *link = entry->next;
        buffer_free(&key);
    } else {
        entry = allocated(malloc(sizeof *entry));
        *entry = (struct entry){.made.serial = ++last_serial,
                                .key = key,
                                .size = key.size,
                                .building = PTHREAD_MUTEX_INITIALIZER};
    }
    entry->users++;
    entry->next = entries;
    entries = entry;
    pthread_mutex_unlock(&lock);
    return entry;
}

static bool build(struct entry *entry, struct grading *grading, const struct language *language,
                  struct mayfly_pool *pool, struct program_source source)
{
    struct program *program = &entry->made.program;
    if (!compiled_build(grading, program, language, pool, source)) {
        program_free(program);
        return false;
    }
    entry->size += program_message(program).size;
    for (size_t i = 0; i < program->file_count; i++)
        entry->size += program->files[i].content.size;
    return true;
}

const struct jury_program *jury_programs_take(struct grading *grading, const struct jury_source *source,
                                              const struct language *language, struct mayfly_pool *pool)
{
    SCOPED(buffer_free) struct buffer files = {0};
    SCOPED(buffer_free) struct buffer testlib = {0};
    list_files(&files, &testlib, grading->problem, source);
    struct program_source whole = {.code = source->code,
                                   .filename = source->filename,
                                   .files = (const struct mayfly_file *)files.data,
                                   .file_count = files.size / sizeof(struct mayfly_file),
                                   .more_sources = source->sources,
                                   .flags = source->flags};
    struct entry *entry = find_or_add(make_key(grading->options, language, &whole));
    pthread_mutex_lock(&entry->building);
    bool is_built = entry->is_built = entry->is_built || build(entry, grading, language, pool, whole);
    pthread_mutex_unlock(&entry->building);
    if (!is_built)
        jury_programs_give_back(&entry->made);
    return is_built ? &entry->made : NULL;
}

void jury_programs_give_back(const struct jury_program *program)
{
    if (!program)
        return;
    pthread_mutex_lock(&lock);
    ((struct entry *)program)->users--;
    drop_oldest();
    pthread_mutex_unlock(&lock);
}
