/* Parses a manifest: a line for its version, then lines of a keyword and its value. */
#include "manifest.h"
#include "common/error.h"
#include "vmm/library/list.h"

#include <string.h>

static const char *const default_environment[] = {
    "PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
    "HOME=/home/user",
    "USER=user",
    "LANG=C.UTF-8",
    "PYTHONHASHSEED=0",
    NULL,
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
    if (strcmp(keyword, "preload") != 0)
        return "the keyword is not layer, preload or env";
    if (*line == '-' || strchr(line, ' '))
        return "preload needs the name of one module";
    list_add(&manifest->preloads, line);
    return NULL;
}

bool manifest_parse(struct manifest *manifest, char *text, size_t size, struct mayfly_error *error)
{
    *manifest = (struct manifest){0};
    if (strlen(text) != size)
        return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "it is not text");
    if (strcmp(strsep(&text, "\n"), "mayfly-image 1") != 0)
        return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "it does not start with \"mayfly-image 1\"");

    list_add_all(&manifest->environment, default_environment);
    for (unsigned number = 2; text; number++) {
        const char *problem = parse_line(manifest, strsep(&text, "\n"));
        if (problem)
            return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "line %u: %s", number, problem);
    }
    if (manifest->layer_paths.failed || manifest->preloads.failed || manifest->environment.failed)
        return error_out_of_memory(error);
    return manifest->layer_count || mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "it names no layer");
}

void manifest_free(struct manifest *manifest)
{
    buffer_free(&manifest->layer_paths);
    buffer_free(&manifest->preloads);
    buffer_free(&manifest->environment);
}
