/* A near miss differs in case and separators, and by at most one letter that is added, lost, wrong or
 * swapped. */
#include "grader/formats/misspelt.h"

#include "grader/formats/words.h"

#include <ctype.h>
#include <stdio.h>

#define LETTERS_MAX 11

static bool is_near(const char *given, const char *meant)
{
    while (*given && *given == *meant)
        given++, meant++;
    if (!*given || !*meant)
        return strlen(given) + strlen(meant) <= 1;
    return !strcmp(given + 1, meant + 1) || !strcmp(given + 1, meant) || !strcmp(given, meant + 1) ||
           (given[0] == meant[1] && given[1] == meant[0] && !strcmp(given + 2, meant + 2));
}

const char *misspelt_key(const char *key)
{
    static const struct {
        const char *key, *letters;
    } known[] = {{"checker", "checker"},      {"interactor", "interactor"}, {"language", "language"},
                 {"test_patch", "testpatch"}, {"must_pass", "mustpass"},    {"tolerance", "tolerance"}};
    char letters[LETTERS_MAX + 1] = {0};
    size_t size = 0;
    for (const char *at = key; *at; at++) {
        if (*at == '_' || *at == '-' || *at == ' ')
            continue;
        if (size == LETTERS_MAX)
            return NULL;
        letters[size++] = (char)tolower((unsigned char)*at);
    }
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (!is_near(letters, known[i].letters))
            continue;
        bool is_other_word =
            is_among(letters, LIST("checked", "languages", "testpath", "testbatch", "testmatch"));
        return is_other_word || strcmp(key, known[i].key) == 0 ? NULL : known[i].key;
    }
    return NULL;
}

void misspelt_warn(char warning[MISSPELT_WARNING_BYTES], yyjson_val *object)
{
    yyjson_obj_iter members = yyjson_obj_iter_with(object);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        yyjson_val *value = yyjson_obj_iter_get_val(key);
        const char *meant = *warning || yyjson_is_null(value) ? NULL : misspelt_key(yyjson_get_str(key));
        if (meant && !json_get(object, meant))
            snprintf(warning, MISSPELT_WARNING_BYTES, "the key \"%.40s\" is ignored; did you mean \"%s\"?",
                     yyjson_get_str(key), meant);
    }
}
