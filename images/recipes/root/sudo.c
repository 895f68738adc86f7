/*
 * The small images' sudo. Root and `user` may run anything as anybody, with no password, so there is no
 * policy to read. It takes the options that scripts commonly give.
 */
#define _GNU_SOURCE
#include <err.h>
#include <getopt.h>
#include <grp.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define USER_ID 1000
#define SAFE_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define USAGE "usage: sudo [-EHinSskv] [-u USER] [NAME=VALUE]... COMMAND"

struct options {
    const char *user;
    bool keeps_environment, sets_home, as_login, in_shell, only_checks;
};

static struct options read_options(int count, char **words)
{
    static const struct option known[] = {{"user", required_argument, 0, 'u'},
                                          {"preserve-env", 0, 0, 'E'},
                                          {"set-home", 0, 0, 'H'},
                                          {"login", 0, 0, 'i'},
                                          {"non-interactive", 0, 0, 'n'},
                                          {"stdin", 0, 0, 'S'},
                                          {"shell", 0, 0, 's'},
                                          {"validate", 0, 0, 'v'},
                                          {0}};
    struct options options = {.user = "root"};
    for (int letter; (letter = getopt_long(count, words, "+u:EHinSskv", known, NULL)) != -1;) {
        if (letter == '?')
            errx(1, USAGE "\nThe dev image has the full sudo.");
        options.user = letter == 'u' ? optarg : options.user;
        options.keeps_environment |= letter == 'E';
        options.sets_home |= letter == 'H';
        options.as_login |= letter == 'i';
        options.in_shell |= letter == 'i' || letter == 's';
        options.only_checks |= letter == 'v' || letter == 'k';
    }
    return options;
}

static void keep_only_harmless_variables(void)
{
    static const char *const kept[] = {"TERM=", "LANG=", "LANGUAGE=", "LC_", "TZ="};
    char **next = environ;
    for (char **variable = environ; *variable; variable++)
        for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
            if (strncmp(*variable, kept[i], strlen(kept[i])) == 0)
                *next++ = *variable;
    *next = NULL;
}

static void note_caller(void)
{
    const struct passwd *caller = getpwuid(getuid());
    char number[16];
    setenv("SUDO_USER", caller ? caller->pw_name : "", true);
    snprintf(number, sizeof number, "%u", getuid());
    setenv("SUDO_UID", number, true);
    snprintf(number, sizeof number, "%u", getgid());
    setenv("SUDO_GID", number, true);
}

static void become(const struct options *options)
{
    const char *name = options->user;
    char *end = NULL;
    unsigned long id = name[0] == '#' && name[1] ? strtoul(name + 1, &end, 10) : 0;
    const struct passwd *account = end && !*end && id == (uid_t)id ? getpwuid(id) : getpwnam(name);
    if (!account)
        errx(1, "unknown user %s", name);
    if (initgroups(account->pw_name, account->pw_gid) || setgid(account->pw_gid) || setuid(account->pw_uid))
        err(1, "cannot become %s", name);
    setenv("HOME", account->pw_dir, options->sets_home || options->as_login);
    setenv("USER", account->pw_name, true);
    setenv("LOGNAME", account->pw_name, true);
    setenv("SHELL", "/bin/bash", false);
    setenv("PATH", SAFE_PATH, true);
    if (options->as_login && chdir(account->pw_dir))
        warn("unable to change directory to %s", account->pw_dir);
}

/* The shell gets the words as they are, but for a dollar sign, which it expands. */
static _Noreturn void run_in_shell(char **words, bool as_login)
{
    char *line;
    size_t size;
    FILE *text = open_memstream(&line, &size);
    for (char **word = words; *word; word++) {
        fputs(" \"", text);
        for (const char *byte = *word; *byte; byte++)
            fprintf(text, strchr("\"\\`", *byte) ? "\\%c" : "%c", *byte);
        fputc('"', text);
    }
    fclose(text);
    execl("/bin/bash", as_login ? "-bash" : "bash", *words ? "-c" : NULL, line, NULL);
    err(1, "/bin/bash");
}

int main(int count, char **words)
{
    struct options options = read_options(count, words);
    /* A copy that found its way onto a real machine must give nobody anything. */
    if (access("/sys/fs/mayfly", F_OK))
        errx(1, "this program works only in Mayfly's VMs");
    if (getuid() != 0 && getuid() != USER_ID)
        errx(1, "only root and user may use sudo");
    if (!options.keeps_environment)
        keep_only_harmless_variables();
    note_caller();
    become(&options);

    for (words += optind; *words && **words != '=' && (*words)[strcspn(*words, "=/")] == '='; words++)
        putenv(*words);
    if (options.in_shell)
        run_in_shell(words, options.as_login);
    if (!*words && options.only_checks)
        return 0;
    if (!*words)
        errx(1, USAGE);
    execvp(*words, words);
    err(1, "%s", *words);
}
