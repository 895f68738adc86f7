/*
 * Command lines. A command describes its flags in a table, and options_parse fills in their variables, prints
 * --help and reports wrong usage. A value comes as `--name VALUE`, `--name=VALUE`, `-n VALUE` or `-nVALUE`.
 */
#ifndef COMMON_OPTIONS_H
#define COMMON_OPTIONS_H

#include "common/report.h"
#include "common/string_list.h"

/* The value of a macro as a string, for a line of help. */
#define OPTIONS_TEXT(macro) OPTIONS_QUOTE(macro)
#define OPTIONS_QUOTE(value) #value

/* Set exactly one of the variables. It is left alone if the flag is not given. */
struct flag {
    const char *name;       /* without the dashes; NULL if it has only a letter */
    char letter;            /* or 0 */
    const char *value_name; /* for the help, such as "FILE"; NULL for a switch */
    const char *help;       /* a newline starts a continuation line */

    bool *on;
    const char **string;
    struct string_list *list; /* the flag may be repeated */
    double *seconds;          /* above 0 */
    uint64_t *count;          /* a whole number from `minimum` to `maximum` */

    uint64_t minimum, maximum;
    const char *const *choices; /* for `string`: all that it may be, NULL-terminated */
    bool is_single;             /* for `string`: a second value is refused, and does not replace the first */
    bool takes_many;            /* for `list`: also takes the words that follow, up to the next flag */
    bool ends_flags;            /* all the words after its value are operands */
};

/* What the shared flags give. What was not given is zero, which libmayfly takes as its default. */
struct limit_options {
    struct mayfly_pool_options pool; /* --image, --fresh-vm, --namespaces; progress goes to stderr */
    struct mayfly_limits limits;     /* the rest, with `network` made from `allow` */
    struct string_list allow, allow_private;
    bool has_disk; /* --disk was given, if only as 0 */
};

struct command_line {
    const char *name;        /* such as "image build" */
    const char *usage;       /* what follows the name, such as "[FLAGS] FILE"; NULL if it takes no operands */
    const char *description; /* lines of help before the flags, with no newline at the end */
    const char *epilogue;    /* the same after them, or NULL */
    const struct flag *flags;     /* ended by a zeroed one; or NULL */
    struct limit_options *limits; /* NULL for a command without the shared flags */
    const char *timeout_default;  /* for the help, where they are not libmayfly's */
    const char *memory_default, *output_default;
    bool operand_ends_flags; /* as with python3: the words after the first operand are not flags */
};

/* Returns the operands; argv[0] is skipped. Exits with 0 after --help, and EXIT_USAGE on wrong usage. */
struct string_list options_parse(const struct command_line *line, int argc, char **argv);

/* Prints the message and where to find help, and exits with EXIT_USAGE. */
_Noreturn void options_fail(const struct command_line *line, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
