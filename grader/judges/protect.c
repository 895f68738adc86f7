/* The row's own patterns come first, then the files of its test_patch, and then the two lists beside this. */
#include "grader/judges/protect.h"

#include "common/embed.h"
#include "grader/formats/words.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

EMBED_TEXT(protected_paths, "grader/judges/protected_paths.txt");
EMBED_TEXT(protected_modules, "grader/judges/protected_modules.txt");

#define RUNNERS "pytest _pytest pluggy unittest"

/* As in .gitignore, a pattern covers all that is in a folder, and one with no slash matches at any depth. */
static bool matches(struct range pattern, const char *path, int flags)
{
    pattern.end -= range_size(pattern) && pattern.end[-1] == '/';
    bool any_depth = range_starts_with(pattern, "**/") || !range_find(pattern, "/");
    pattern.start += range_starts_with(pattern, "**/") ? strlen("**/") : range_starts_with(pattern, "/");
    char glob[PATH_MAX];
    snprintf(glob, sizeof glob, "%.*s", (int)range_size(pattern), pattern.start);
    while (fnmatch(glob, path, FNM_PATHNAME | FNM_LEADING_DIR | flags) != 0) {
        path = strchr(path, '/');
        if (!any_depth || !path)
            return false;
        path++;
    }
    return true;
}

/* A list has words with spaces between them, and lines of comment. */
static bool take_word(const char **list, struct range *word)
{
    while (*(*list += strspn(*list, " \n")) == '#')
        *list += strcspn(*list, "\n");
    *word = (struct range){*list, *list + strcspn(*list, " \n")};
    *list = word->end;
    return range_size(*word);
}

static bool is_usual_path(const char *path)
{
    const char *list = protected_paths;
    for (struct range word; take_word(&list, &word);) {
        if (matches(word, path, FNM_CASEFOLD)) /* Python takes x.DIST-INFO for a package too */
            return true;
    }
    return false;
}

/* Whether a new file would be imported in place of a module that the test runner needs. */
static bool shadows_module(const struct diff_file *file)
{
    const char *path = file->path.data, *names = protected_modules;
    if (strncmp(path, "src/", strlen("src/")) == 0 || strncmp(path, "lib/", strlen("lib/")) == 0) {
        path = strchr(path, '/') + 1;
        names = RUNNERS; /* the folder may be on Python's path, but it may also be a package */
    }
    const char *after = path + strcspn(path, "./");
    bool may_be_link = !*after && (S_ISLNK(file->new_mode) || file->action >= DIFF_RENAME);
    if (!may_be_link && !is_among(after, LIST(".py", "/__init__.py", "/__main__.py")) &&
        fnmatch("*.so", after, FNM_PATHNAME) != 0 && fnmatch("/__init__*.so", after, FNM_PATHNAME) != 0)
        return false;
    for (struct range word; take_word(&names, &word);) {
        if (range_equals(word, (struct range){path, after}))
            return true;
    }
    return false;
}

/* Rust keeps its unit tests in the file that they test, so both patches must be able to change that. */
static bool may_hold_both(const char *path)
{
    return fnmatch("*.rs", path, 0) == 0 && !is_usual_path(path);
}

static enum protection decide(const struct protect_rules *rules, const char *path, bool shadows)
{
    const char *last_match = NULL;
    yyjson_arr_iter patterns = yyjson_arr_iter_with(rules->patterns);
    for (const char *pattern; (pattern = yyjson_get_str(yyjson_arr_iter_next(&patterns)));) {
        if (matches(range_of(bytes_of_string(pattern + (*pattern == '!'))), path, 0))
            last_match = pattern;
    }
    if (last_match)
        return *last_match == '!' ? PROTECT_NOTHING : PROTECT_FILE;
    if (diff_touches(rules->test_patch, path) && !may_hold_both(path))
        return PROTECT_FILE;
    if (!rules->has_usual)
        return PROTECT_NOTHING;
    if (shadows || is_usual_path(path))
        return PROTECT_FILE;
    return is_among(basename(path), LIST("setup.cfg", "pyproject.toml")) ? PROTECT_SETTINGS : PROTECT_NOTHING;
}

enum protection protect_decide(const struct protect_rules *rules, const struct diff_file *file,
                               const char **path)
{
    bool is_new = file->action == DIFF_CHANGE ? file->starts_empty : file->action != DIFF_DELETE;
    *path = file->source.data;
    if (file->action == DIFF_RENAME && decide(rules, *path, false) != PROTECT_NOTHING)
        return PROTECT_FILE;
    *path = file->path.data;
    return decide(rules, *path, is_new && shadows_module(file));
}
