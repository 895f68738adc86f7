/* `mayfly run`: one program, given as python3 would take it, in Python or another language. */
#include "common/files.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/foreground.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>
#include <unistd.h>

static bool read_script(struct mayfly_job *job, const char *path, struct mayfly_error *error)
{
    static struct buffer script;
    bool from_stdin = strcmp(path, "-") == 0;
    if (!(from_stdin ? files_read_rest(&script, STDIN_FILENO) : files_read_whole(&script, path)))
        return mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot read %s: %s", path, strerror(errno));
    job->code = buffer_bytes(&script);
    job->filename = from_stdin ? NULL : basename(path);
    job->input_from_fd = !from_stdin;
    return true;
}

/* A file whose extension no language claims is Python, as it is to python3. */
static bool choose_language(struct foreground *run, const char *name, struct mayfly_error *error)
{
    static struct language language;
    const char *path = run->job.filename, *extension = path ? strrchr(path, '.') : NULL;
    if (name ? language_is_python(name) : !extension || strcasecmp(extension, ".py") == 0)
        return true;
    char lower[NAME_MAX + 1] = ""; /* a.C is C++, but a.CPP is a.cpp */
    for (size_t i = 0; !name && extension[i] && i < NAME_MAX; i++)
        lower[i] = (char)tolower((unsigned char)extension[i]);
    struct language_query query = {name, path, run->options.pool.image, NULL};
    bool found = language_find(&language, &query, error);
    query.path = lower;
    if (!found && (name || error->kind != MAYFLY_ERROR_INVALID || !language_find(&language, &query, error)))
        return !name && error->kind == MAYFLY_ERROR_INVALID;
    run->language = &language;
    run->options.pool.image = language.image;
    return true;
}

int run_main(int argc, char **argv)
{
    /* These are static so that what they hold stays reachable until the process ends. */
    static struct foreground run;
    static struct string_list operands;
    static struct string_list compiler_flags;
    const char *code = NULL, *language = NULL;
    const struct flag flags[] = {
        {NULL, 'c', "CODE", "the program itself, in place of FILE", .string = &code, .ends_flags = true},
        {"language", 0, "NAME",
         "python, bash, c, cpp, java, go, rust, javascript, typescript, or one\n"
         "that an image adds (default: from FILE's extension, else python)",
         .string = &language},
        {"compiler-flag", 0, "WORD", "a word for the language's compiler; may be repeated",
         .list = &compiler_flags},
        {"compile-timeout", 0, "S",
         "CPU seconds for the compiler (default: " OPTIONS_TEXT(PROGRAM_COMPILE_TIMEOUT_S) ")",
         .seconds = &run.source.limits.timeout_s},
        {0},
    };
    const struct command_line line = {
        .name = "run",
        .usage = "[FLAGS] (FILE | -c CODE) [ARG...]",
        .description =
            "Runs a program in a clean VM. Python runs as python3 would run it; another language is first\n"
            "compiled, in an image that has its compiler. A FILE of - is read from stdin.\n"
            "Flags come first: the words after FILE or CODE are the program's own.",
        .epilogue =
            "It exits with the program's status, or 124 on a timeout, 137 on a memory or output limit,\n"
            "139 on a crash, 125 on a fault of Mayfly's own or if the output cannot be written, and 2 on\n"
            "wrong usage.",
        .flags = flags,
    };
    operands = foreground_parse(&run, line, argc, argv);
    if (!code && !operands.count)
        options_fail(&line, "give a FILE to run, or -c CODE");

    struct mayfly_error error;
    if (code)
        run.job = (struct mayfly_job){.code = bytes_of_string(code), .input_from_fd = true};
    else if (!read_script(&run.job, operands.items[0], &error))
        return report_error(&error);
    if (!choose_language(&run, language, &error))
        return report_error(&error);
    if (compiler_flags.count && !(run.language && language_get(run.language, "compile")))
        options_fail(&line, "--compiler-flag is for a language that is compiled");
    run.source.flags = compiler_flags.items;
    run.job.arguments = code ? operands.items : operands.items + 1;
    return foreground_run(&run);
}
