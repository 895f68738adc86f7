/* Parses a manifest: a line for its version, then lines of a keyword and its value. */
#include "manifest.h"
#include "common/error.h"
#include "vmm/library/list.h"

#include <stdlib.h>
#include <string.h>

#define HEADER "mayfly-image "

static const char *const default_environment[] = {
    "PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", "HOME=/home/user", "USER=user", "LANG=C.UTF-8", NULL,
};

static const char *add_layer(struct manifest *manifest, const char *value)
{
    if (manifest->layer_count == MANIFEST_LAYERS_MAX)
        return "there are too many layers";
    if (!hash_parse(value, &manifest->layer_hashes[manifest->layer_count]) || value[HASH_DIGITS] != ' ' ||
        !value[HASH_DIGITS + 1])
        return "a layer needs a hash of 32 hex digits and a path";
    list_add(&manifest->layer_paths, value + HASH_DIGITS + 1);
    manifest->layer_count++;
    return NULL;
}

static const char *set_runner(struct manifest *manifest, char *words)
{
    if (manifest->runner.size)
        return "the image has a runner already";
    if (*words != '/')
        return "runner needs an absolute path";
    for (const char *word; (word = strsep(&words, " "));)
        if (*word)
            list_add(&manifest->runner, word);
    return NULL;
}

/* Returns what is wrong with the line, or NULL. */
static const char *parse_line(struct manifest *manifest, char *line)
{
    if (!*line || *line == '#')
        return NULL;
    const char *keyword = strsep(&line, " ");
    if (!line || !*line)
        return "a keyword needs a value";
    if (strcmp(keyword, "layer") == 0)
        return add_layer(manifest, line);
    if (strcmp(keyword, "env") == 0)
        return list_set_variable(&manifest->environment, line) ? NULL : "env needs NAME=VALUE";
    if (strcmp(keyword, "runner") == 0 && manifest->version > 1)
        return set_runner(manifest, line);
    if (strcmp(keyword, "preload") != 0)
        return "this version of the format has no such keyword";
    if (*line == '-' || strchr(line, ' '))
        return "preload needs the name of one module";
    list_add(&manifest->preloads, line);
    return NULL;
}

static bool parse_header(struct manifest *manifest, const char *line, struct mayfly_error *error)
{
    const char *digits = strncmp(line, HEADER, strlen(HEADER)) == 0 ? line + strlen(HEADER) : "";
    if (*digits < '1' || digits[strspn(digits, "0123456789")])
        return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "it does not start with \"" HEADER "VERSION\"");
    unsigned long version = strtoul(digits, NULL, 10);
    if (version > MANIFEST_VERSION)
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "it has version %lu, which needs a newer Mayfly",
                           version);
    manifest->version = version;
    return true;
}

bool manifest_parse(struct manifest *manifest, char *text, size_t size, struct mayfly_error *error)
{
    *manifest = (struct manifest){0};
    if (strlen(text) != size)
        return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "it is not text");
    if (!parse_header(manifest, strsep(&text, "\n"), error))
        return false;

    list_add_all(&manifest->environment, default_environment);
    if (manifest->version == 1) {
        /* Version 1 implied the two lines that a Python image now spells out. */
        list_add(&manifest->runner, MANIFEST_FIRST_RUNNER);
        list_add(&manifest->environment, "PYTHONHASHSEED=0");
    }
    for (unsigned number = 2; text; number++) {
        const char *problem = parse_line(manifest, strsep(&text, "\n"));
        if (problem)
            return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "line %u: %s", number, problem);
    }
    if (manifest->layer_paths.failed || manifest->preloads.failed || manifest->runner.failed ||
        manifest->environment.failed)
        return error_out_of_memory(error);
    if (manifest->preloads.size && !manifest->runner.size)
        return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "it has modules to preload, but names no runner");
    return manifest->layer_count || mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "it names no layer");
}

void manifest_free(struct manifest *manifest)
{
    buffer_free(&manifest->layer_paths);
    buffer_free(&manifest->preloads);
    buffer_free(&manifest->runner);
    buffer_free(&manifest->environment);
}
