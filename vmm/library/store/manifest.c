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

/* An image that names its user gets what Docker would give it. */
static const char *const docker_environment[] = {
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", NULL};

/* Undoes version 3's two escapes in place. False if there is any other. */
static bool unescape(char *value)
{
    char *to = value;
    for (const char *from = value; *from; from++) {
        if (*from != '\\')
            *to++ = *from;
        else if (*++from == 'n' || *from == '\\')
            *to++ = *from == 'n' ? '\n' : '\\';
        else
            return false;
    }
    *to = '\0';
    return true;
}

static const char *set_once(struct buffer *setting, const char *value)
{
    if (setting->size)
        return "this keyword may be given only once";
    list_add(setting, value);
    return NULL;
}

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

static const char *add_variable(struct manifest *manifest, const char *value)
{
    if (!list_is_variable(value))
        return "env needs NAME=VALUE";
    list_add(&manifest->environment, value);
    return NULL;
}

static const char *add_preload(struct manifest *manifest, const char *value)
{
    if (*value == '-' || strchr(value, ' '))
        return "preload needs the name of one module";
    list_add(&manifest->preloads, value);
    return NULL;
}

/* Returns what is wrong with the line, or NULL. */
static const char *parse_line(struct manifest *manifest, char *line)
{
    if (!*line || *line == '#')
        return NULL;
    const char *keyword = strsep(&line, " ");
    struct manifest_start *start = manifest->version > 2 ? &manifest->start : NULL;
    if (start && line && !unescape(line))
        return "a backslash must be followed by another, or by n";
    if (start && (strcmp(keyword, "entrypoint") == 0 || strcmp(keyword, "command") == 0)) {
        list_add(*keyword == 'e' ? &start->entrypoint : &start->command, line ?: "");
        return NULL;
    }
    if (start && !line && strcmp(keyword, "step") == 0) {
        start->is_step = true;
        return NULL;
    }
    if (!line || !*line)
        return "a keyword needs a value";
    if (strcmp(keyword, "layer") == 0)
        return add_layer(manifest, line);
    if (strcmp(keyword, "env") == 0)
        return add_variable(manifest, line);
    if (strcmp(keyword, "preload") == 0)
        return add_preload(manifest, line);
    if (strcmp(keyword, "runner") == 0 && manifest->version > 1)
        return set_runner(manifest, line);
    if (start && strcmp(keyword, "language") == 0) {
        list_add(&manifest->languages, line);
        return NULL;
    }
    if (start && strcmp(keyword, "user") == 0)
        return set_once(&start->user, line);
    if (start && strcmp(keyword, "workdir") == 0)
        return *line == '/' ? set_once(&start->directory, line) : "workdir needs an absolute path";
    if (start && strcmp(keyword, "runner-layer") == 0)
        return (manifest->has_portable_runner = strcmp(line, "portable") == 0) ? NULL
                                                                               : "there is no such layer";
    return start && strcmp(keyword, "note") == 0 ? NULL : "this version of the format has no such keyword";
}

static void add_default_environment(struct manifest *manifest)
{
    struct buffer whole = {0};
    list_add_all(&whole, manifest->start.user.size ? docker_environment : default_environment);
    list_set_variables(&whole, buffer_bytes(&manifest->environment));
    whole.failed = whole.failed || manifest->environment.failed;
    buffer_free(&manifest->environment);
    manifest->environment = whole;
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

    if (manifest->version == 1) {
        /* Version 1 implied the two lines that a Python image now spells out. */
        list_add(&manifest->runner, MANIFEST_FIRST_RUNNER);
        list_add(&manifest->environment, "PYTHONHASHSEED=0");
    }
    if (manifest->version < 3) /* such an image stands on the default one */
        list_add_all(&manifest->languages, (const char *[]){"bash", "python", NULL});
    for (unsigned number = 2; text; number++) {
        const char *problem = parse_line(manifest, strsep(&text, "\n"));
        if (problem)
            return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "line %u: %s", number, problem);
    }
    add_default_environment(manifest);
    const struct manifest_start *start = &manifest->start;
    if (manifest->layer_paths.failed || manifest->preloads.failed || manifest->runner.failed ||
        manifest->languages.failed || manifest->environment.failed || start->user.failed ||
        start->directory.failed || start->entrypoint.failed || start->command.failed)
        return error_out_of_memory(error);
    if (manifest->preloads.size && !manifest->runner.size)
        return mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "it has modules to preload, but names no runner");
    return manifest->layer_count || mayfly_fail(error, MAYFLY_ERROR_DAMAGED, "it names no layer");
}

void manifest_start_free(struct manifest_start *start)
{
    buffer_free(&start->user);
    buffer_free(&start->directory);
    buffer_free(&start->entrypoint);
    buffer_free(&start->command);
}

void manifest_free(struct manifest *manifest)
{
    manifest_start_free(&manifest->start);
    buffer_free(&manifest->layer_paths);
    buffer_free(&manifest->preloads);
    buffer_free(&manifest->languages);
    buffer_free(&manifest->runner);
    buffer_free(&manifest->environment);
}
