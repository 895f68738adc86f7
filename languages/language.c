/* Finds a language, and an image that has it. A manifest gives each as a stock row's name, or as JSON. */
#include "languages/language.h"

#include "common/fields.h"
#include "common/template_images.h"
#include "languages/rows.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* These are chosen before the user's own images. */
static const char *const stock_images[] = {"python", "judge", "dev"};

static yyjson_val *member_of(const struct language *language, const char *variant, const char *key)
{
    yyjson_val *rows[] = {language->own, language->stock ? language->stock->row : NULL};
    for (size_t i = 0; i < 2; i++) {
        yyjson_val *row = variant ? json_get(rows[i], variant) : rows[i];
        /* An image's null takes the stock row's member away. */
        yyjson_val *value = row ? yyjson_obj_get(row, key) : NULL;
        if (value)
            return value;
    }
    return NULL;
}

yyjson_val *language_get(const struct language *language, const char *key)
{
    yyjson_val *value = language->variant ? member_of(language, language->variant, key) : NULL;
    value = value ?: member_of(language, NULL, key);
    return yyjson_is_null(value) ? NULL : value;
}

bool language_texts_in(yyjson_val *list, struct mayfly_bytes text)
{
    yyjson_arr_iter items = yyjson_arr_iter_with(list);
    for (yyjson_val *item; text.size && (item = yyjson_arr_iter_next(&items));) {
        struct mayfly_bytes wanted = json_get_bytes(item);
        if (wanted.size && memmem(text.data, text.size, wanted.data, wanted.size))
            return true;
    }
    return false;
}

static bool is_word(const char *word, struct mayfly_bytes name)
{
    return word && strlen(word) == name.size && strncasecmp(word, name.data, name.size) == 0;
}

bool language_is_called(const struct language *language, struct mayfly_bytes name)
{
    yyjson_arr_iter aliases = yyjson_arr_iter_with(language_get(language, "aliases"));
    for (yyjson_val *alias; (alias = yyjson_arr_iter_next(&aliases));)
        if (is_word(yyjson_get_str(alias), name))
            return true;
    return is_word(language->name, name);
}

bool language_has_extension(const struct language *language, const char *path)
{
    yyjson_arr_iter extensions = yyjson_arr_iter_with(language_get(language, "extensions"));
    for (yyjson_val *extension; (extension = yyjson_arr_iter_next(&extensions));)
        if (yyjson_equals_str(extension, strrchr(path, '.') ?: ""))
            return true;
    return false;
}

bool language_is_python(const char *name)
{
    /* python, Python3, py, pypy and pytest all start alike */
    return !name || strncasecmp(name, "py", 2) == 0 || strcasecmp(name, "cpython") == 0;
}

struct listing {
    const char *image;
    void (*visit)(void *context, const struct language *language);
    void *context;
};

static void take_entry(void *context, const char *entry)
{
    const struct listing *listing = context;
    struct language language = {.own = *entry == '{' ? rows_own(entry) : NULL};
    language.stock = rows_stock_named(language.own ? yyjson_get_str(json_get(language.own, "name")) : entry);
    language.name = yyjson_get_str(language_get(&language, "name"));
    snprintf(language.image, sizeof language.image, "%s", listing->image);
    if (language.name)
        listing->visit(listing->context, &language);
}

static bool list_image(struct listing *listing, const char *image, struct mayfly_error *error)
{
    listing->image = image;
    return mayfly_image_languages(image, take_entry, listing, error);
}

/* An image that cannot be read has no languages. Whoever names that image will be told why. */
static void list_if_sound(void *listing, const char *image)
{
    struct mayfly_error ignored;
    if (!image_is_of_a_template(image))
        list_image(listing, image, &ignored);
}

/* Lists the languages of all images, in the order of choice, until `*done`. */
static void list_all(struct listing listing, const char *default_image, const bool *done)
{
    if (default_image)
        list_if_sound(&listing, default_image);
    for (size_t i = 0; i < sizeof stock_images / sizeof *stock_images && !*done; i++)
        list_if_sound(&listing, stock_images[i]);
    if (!*done)
        mayfly_images_visit(list_if_sound, &listing);
}

struct search {
    const struct language_query *query;
    struct language *language;
    bool found;
};

static void consider(void *context, const struct language *language)
{
    struct search *search = context;
    const struct language_query *query = search->query;
    if (!search->found && (query->name ? language_is_called(language, bytes_of_string(query->name))
                                       : language_has_extension(language, query->path))) {
        *search->language = *language;
        search->found = true;
    }
}

static void append_name(void *text, const struct language *language)
{
    buffer_printf(text, "%s%s", ((struct buffer *)text)->size ? ", " : "", language->name);
}

static bool refuse(struct search *search, struct mayfly_error *error)
{
    const struct language_query *query = search->query;
    for (const struct stock_row *stock = rows_stock(); stock; stock = stock->next)
        consider(search, &(struct language){yyjson_get_str(json_get(stock->row, "name")), .stock = stock});
    if (search->found && !query->image)
        return mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND,
                           "no image has the language %s; `mayfly image install judge` gets one",
                           search->language->name);
    if (!search->found && query->image)
        list_all((struct listing){.visit = consider, .context = search}, NULL, &search->found);
    if (search->found)
        return mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND,
                           "the image \"%s\" does not have the language %s; name no image to have one chosen",
                           query->image, search->language->name);
    SCOPED(buffer_free) struct buffer names = {0};
    languages_visit(query->default_image, append_name, &names);
    return mayfly_fail(error, MAYFLY_ERROR_INVALID,
                       "the language \"%.40s\" is not supported: the installed images have %s",
                       query->name ?: query->path, buffer_data(&names));
}

bool language_find(struct language *language, const struct language_query *query, struct mayfly_error *error)
{
    struct search search = {query, language, false};
    struct listing listing = {.visit = consider, .context = &search};
    if (!query->image)
        list_all(listing, query->default_image, &search.found);
    else if (!list_image(&listing, query->image, error))
        return false;
    return search.found || refuse(&search, error);
}

struct once {
    struct listing listing;
    struct string_list seen;
};

static void visit_once(void *context, const struct language *language)
{
    struct once *once = context;
    for (size_t i = 0; i < once->seen.count; i++)
        if (strcmp(once->seen.items[i], language->name) == 0)
            return;
    string_list_add(&once->seen, language->name);
    once->listing.visit(once->listing.context, language);
}

void languages_visit(const char *default_image, void (*visit)(void *context, const struct language *language),
                     void *context)
{
    struct once once = {.listing = {.visit = visit, .context = context}};
    list_all((struct listing){.visit = visit_once, .context = &once}, default_image, &(bool){false});
    string_list_free(&once.seen);
}
