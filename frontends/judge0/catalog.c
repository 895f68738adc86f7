/* Judge0's names hold the versions of its compilers. Ours hold the image instead, since that decides them. */
#include "frontends/judge0/catalog.h"

#include "common/report.h"
#include "languages/rows.h"
#include "service/runtime/settings.h"

#include <stdio.h>

#define PYTHON_FOR_ML 10

static const struct entry {
    int id;
    const char *title, *language, *filename;
    bool is_extra; /* it is from the edition Extra CE */
} entries[] = {
    {46, "Bash", "bash", "script.sh", false},
    {48, "C", "c", "main.c", false},
    {49, "C", "c", "main.c", false},
    {50, "C", "c", "main.c", false},
    {51, "C#", "csharp", NULL, false},
    {52, "C++", "cpp", "main.cpp", false},
    {53, "C++", "cpp", "main.cpp", false},
    {54, "C++", "cpp", "main.cpp", false},
    {56, "D", "d", NULL, false},
    {57, "Elixir", "elixir", NULL, false},
    {58, "Erlang", "erlang", NULL, false},
    {59, "Fortran", "fortran", NULL, false},
    {60, "Go", "go", "main.go", false},
    {61, "Haskell", "haskell", NULL, false},
    {62, "Java", "java", "Main.java", false},
    {63, "JavaScript", "javascript", "script.js", false},
    {64, "Lua", "lua", NULL, false},
    {65, "OCaml", "ocaml", NULL, false},
    {67, "Pascal", "pascal", NULL, false},
    {68, "PHP", "php", NULL, false},
    {71, "Python", "python", "script.py", false},
    {72, "Ruby", "ruby", NULL, false},
    {73, "Rust", "rust", "main.rs", false},
    {74, "TypeScript", "typescript", "script.ts", false},
    {78, "Kotlin", "kotlin", NULL, false},
    {80, "R", "r", NULL, false},
    {81, "Scala", "scala", NULL, false},
    {83, "Swift", "swift", NULL, false},
    {85, "Perl", "perl", NULL, false},
    {CATALOG_MULTI_FILE, "Multi-file program", "bash", NULL, false},
    {4, "Java", "java", "Main.java", true},
    {PYTHON_FOR_ML, "Python", "python", "script.py", true},
    {CATALOG_MULTI_FILE, "Multi-file program", "bash", NULL, true},
};
#define ENTRIES_END (entries + sizeof entries / sizeof *entries)

/* The code of such a program is project.sh, which calls the client's own scripts. */
static const char multi_file_row[] = "{\"name\": \"multi-file\", \"file\": \"/tmp/mayfly-project.sh\","
                                     " \"compile\": [\"bash\", \"{file}\", \"compile\", \"{out}\"],"
                                     " \"run\": [\"bash\", \"{out}/project.sh\", \"run\", \"{out}\"]}";

static bool find_language(struct language *language, const char *name, struct mayfly_error *error)
{
    struct language_query query = {.name = name, .default_image = settings.defaults.pool.image};
    return language_find(language, &query, error);
}

static bool make_offer(struct offer *offer, const struct entry *entry, struct mayfly_error *error)
{
    *offer =
        (struct offer){entry->id, entry->title, entry->filename, language_is_python(entry->language), {0}};
    struct language *language = &offer->language;
    if (offer->is_python) {
        *language = (struct language){"python", .stock = rows_stock_named("python")};
        snprintf(language->image, sizeof language->image, "%s",
                 entry->id == PYTHON_FOR_ML ? settings_image_with_packages() : settings.defaults.pool.image);
        return true;
    }
    if (entry->id != CATALOG_MULTI_FILE)
        return find_language(language, entry->language, error);

    /* Its scripts may call any program, so an image that has compilers is the best guess. */
    if ((settings.image_is_named || !find_language(language, "cpp", error)) &&
        !find_language(language, entry->language, error))
        return false;
    language->name = "multi-file";
    language->stock = NULL;
    language->own = rows_own(multi_file_row);
    return true;
}

bool catalog_find(struct offer *offer, double id, struct mayfly_error *error)
{
    for (const struct entry *entry = entries; entry < ENTRIES_END; entry++)
        if (entry->id == id)
            return make_offer(offer, entry, error);
    return mayfly_fail(
        error, MAYFLY_ERROR_NOT_FOUND,
        "language with id %g doesn't exist on this server: GET /judge0/languages lists those that do", id);
}

void catalog_write_offer(struct buffer *text, const struct offer *offer)
{
    SCOPED(buffer_free) struct buffer name = {0};
    buffer_printf(&name, "%s (image %s)", offer->title, offer->language.image);
    member_number(text, "id", offer->id);
    member_string(text, "name", offer->id == CATALOG_MULTI_FILE ? offer->title : name.data);
}

void catalog_write(struct buffer *text, bool is_extra, bool tells_archived)
{
    buffer_append_byte(text, '[');
    for (const struct entry *entry = entries; entry < ENTRIES_END; entry++) {
        struct offer offer;
        struct mayfly_error absence;
        if (entry->is_extra != is_extra || !make_offer(&offer, entry, &absence))
            continue;
        json_write_item(text);
        buffer_append_byte(text, '{');
        catalog_write_offer(text, &offer);
        if (tells_archived)
            member_bool(text, "is_archived", false);
        buffer_append_byte(text, '}');
    }
    buffer_append_byte(text, ']');
}
