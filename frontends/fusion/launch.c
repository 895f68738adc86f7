/* Most languages run as their rows say. The table has those that would then give other verdicts than there.
 */
#include "frontends/fusion/launch.h"

#include "common/embed.h"

#include <stdlib.h>

EMBED_TEXT(fusion_launcher, "frontends/fusion/launcher.py");

struct launching {
    struct launch *launch;
    const char *name, *word; /* from the table */
    struct job *job;
    struct job_files *files;
    struct mayfly_error *error;
};

/* It is not counted among the request's files, since its text is the request's to free. */
static void add_script(const struct launching *at)
{
    at->files->files[at->files->count] = (struct mayfly_file){at->word, at->job->code, 0};
    at->job->spec.file_count++;
    at->job->spec.arguments = at->launch->words;
}

static bool as_python(const struct launching *at)
{
    at->job->spec.filename = at->word;
    return true;
}

static bool through_launcher(const struct launching *at)
{
    add_script(at);
    at->launch->words[0] = at->name;
    at->launch->words[1] = at->word;
    at->job->spec.code = bytes_of_string(fusion_launcher);
    if (strcmp(at->name, "pytest") == 0 && strcmp(at->job->asked.image, "python") == 0)
        at->job->asked.image = "data";
    return true;
}

static bool as_row(const struct launching *at, const char *name)
{
    struct language_query query = {.name = name, .default_image = at->job->asked.image};
    struct language language;
    return language_find(&language, &query, at->error) && job_use_language(at->job, &language, at->error);
}

static bool with_flag(const struct launching *at)
{
    at->launch->words[0] = at->word;
    at->job->source.flags = at->launch->words;
    return as_row(at, at->name);
}

static bool mentions(const struct job *job, const char *text)
{
    return memmem(job->code.data, job->code.size, text, strlen(text));
}

/* SandboxFusion always links OpenSSL, which an image may lack. */
static bool with_openssl(const struct launching *at)
{
    if (mentions(at->job, "<openssl/")) {
        at->launch->words[1] = "-lssl";
        at->launch->words[2] = "-lcrypto";
    }
    return with_flag(at);
}

static bool has_suffix(const char *path, const char *suffix)
{
    return strcmp(strrchr(path, '.') ?: "", suffix) == 0;
}

/* Without a module of its own, a test finds testify where Debian keeps it. */
static const char *const *environment_of_go_test(const struct job_files *files)
{
    static const char *const without_module[] = {"GO111MODULE=off", "GOPATH=/usr/share/gocode",
                                                 "CGO_ENABLED=0", NULL};
    for (size_t i = 0; i < files->count; i++)
        if (has_suffix(files->files[i].path, ".mod"))
            return NULL;
    return without_module;
}

static bool as_go_test(const struct launching *at)
{
    struct job *job = at->job;
    if (!as_row(at, "go"))
        return false;
    add_script(at);
    /* Vet would first analyse every package that the test imports, and that takes most of a usual timeout. */
    const char *words[] = {"test", "-vet=off", "-ldflags=-s -w", at->word};
    memcpy(at->launch->words, words, sizeof words);
    job->spec.code = (struct mayfly_bytes){0};
    job->spec.environment = environment_of_go_test(at->files);
    job->is_command = true;
    job->program.name = "go";
    job->language.name = NULL;
    return true;
}

static bool with_jars(const struct launching *at)
{
    struct buffer *variable = &at->launch->text;
    if (mentions(at->job, "org.javatuples"))
        buffer_append_string(variable, "CLASSPATH=.:/usr/share/java/javatuples.jar");
    for (size_t i = 0; i < at->files->count; i++)
        if (has_suffix(at->files->files[i].path, ".jar"))
            buffer_printf(variable, "%s:%s", variable->size ? "" : "CLASSPATH=.", at->files->files[i].path);
    at->launch->words[0] = variable->data;
    at->job->source.environment = at->launch->words;
    return as_row(at, at->name);
}

static struct mayfly_bytes leave_unchecked(struct buffer *text, struct mayfly_bytes code)
{
    bool has_shebang = code.size >= 2 && memcmp(code.data, "#!", 2) == 0; /* which may only come first */
    buffer_printf(text, "// @ts-nocheck%s", has_shebang ? " " : "\n");
    buffer_append(text, code.data, code.size);
    return buffer_bytes(text);
}

/* SandboxFusion runs TypeScript without checking its types. */
static bool without_types(const struct launching *at)
{
    at->launch->hides_compiler = true;
    at->job->spec.code = leave_unchecked(&at->launch->text, at->job->code);
    for (struct mayfly_file *file = at->files->files; file < at->files->files + at->files->count; file++) {
        if (!has_suffix(file->path, ".ts"))
            continue;
        void *checked = (void *)file->content.data;
        file->content = leave_unchecked(&(struct buffer){0}, file->content);
        free(checked);
    }
    return as_row(at, at->name);
}

static const struct {
    const char *name;
    bool (*prepare)(const struct launching *at);
    const char *word; /* a flag, or a name for the code that a caller's own files are not likely to have */
} ways[] = {
    {"python", as_python, "tmp_main.py"},         {"pytest", through_launcher, "tmp_test.py"},
    {"bash", through_launcher, "tmp_main.sh"},    {"cpp", with_openssl, "-std=c++17"},
    {"rust", with_flag, "-Cdebug-assertions=on"}, /* SandboxFusion does not optimise, so an overflow panics */
    {"go_test", as_go_test, "tmp_main_test.go"},  {"java", with_jars, NULL},
    {"typescript", without_types, NULL},          {"ts", without_types, NULL},
};

bool launch_prepare(struct launch *launch, const char *language, struct job *job, struct job_files *files,
                    struct mayfly_error *error)
{
    struct launching at = {launch, language, NULL, job, files, error};
    job->spec.code = job->code;
    job->spec.files = files->files;
    job->spec.file_count = files->count;
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        at.word = ways[i].word;
        if (strcmp(language, ways[i].name) == 0)
            return ways[i].prepare(&at);
    }
    return as_row(&at, language);
}

void launch_free(struct launch *launch)
{
    buffer_free(&launch->text);
}
