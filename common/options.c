/* Parses command lines from their tables. Names must be given whole, so that a new flag breaks no script. */
#include "common/options.h"

#include "common/buffer.h"
#include "common/job_limits.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HELP_COLUMN 26

struct parser {
    const struct command_line *line;
    const struct flag *limit_flags;
    char **words; /* those not yet read, NULL-terminated */
    bool flags_ended;
};

void options_fail(const struct command_line *line, const char *format, ...)
{
    struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    report("%s\nTry 'mayfly %s --help'.", message.data, line->name);
    buffer_free(&message);
    exit(EXIT_USAGE);
}

static void print_flags(const char *title, const struct flag *flags)
{
    if (!flags)
        return;
    printf("\n%s:\n", title);
    for (const struct flag *flag = flags; flag->help; flag++) {
        int column = printf("  ");
        if (flag->letter)
            column += printf("-%c%s", flag->letter, flag->name ? ", " : "");
        if (flag->name)
            column += printf("--%s", flag->name);
        if (flag->value_name)
            column += printf(" %s", flag->value_name);
        printf("%*s", column + 2 < HELP_COLUMN ? HELP_COLUMN - column : 2, "");
        for (const char *at = flag->help; *at; at++)
            printf("%c%*s", *at, *at == '\n' ? HELP_COLUMN : 0, "");
        putchar('\n');
    }
}

static _Noreturn void print_help(const struct parser *parser)
{
    const struct command_line *line = parser->line;
    printf("Usage: mayfly %s %s\n\n%s\n", line->name,
           line->usage
               ?: line->flags ? "[FLAGS]"
                              : "",
           line->description);
    print_flags("Flags", line->flags);
    print_flags("Limits", parser->limit_flags);
    if (line->epilogue)
        printf("\n%s\n", line->epilogue);
    exit(0);
}

/* `spelling` is "--name" or "-n". */
static const struct flag *find_flag(const struct flag *flags, const char *spelling)
{
    for (const struct flag *flag = flags; flag && flag->help; flag++) {
        if (spelling[1] == '-' ? flag->name && strcmp(flag->name, spelling + 2) == 0
                               : flag->letter == spelling[1])
            return flag;
    }
    return NULL;
}

static void check_choice(const struct parser *parser, const struct flag *flag, const char *spelling,
                         const char *value)
{
    for (const char *const *choice = flag->choices; *choice; choice++) {
        if (strcmp(*choice, value) == 0)
            return;
    }
    struct buffer all = {0};
    for (const char *const *choice = flag->choices; *choice; choice++)
        buffer_printf(&all, "%s%s", !all.size ? "" : choice[1] ? ", " : " or ", *choice);
    options_fail(parser->line, "%s must be %s, not '%s'", spelling, all.data, value);
}

static void store_value(const struct parser *parser, const struct flag *flag, const char *spelling,
                        const char *value)
{
    char *end;
    errno = 0;
    if (flag->seconds) {
        *flag->seconds = strtod(value, &end);
        if (*end || !(*flag->seconds > 0 && *flag->seconds <= LIMIT_SECONDS_MAX))
            options_fail(parser->line, "%s must be a number of seconds above 0 and at most %d, not '%s'",
                         spelling, LIMIT_SECONDS_MAX, value);
    } else if (flag->count) {
        *flag->count = strtoull(value, &end, 10);
        if (!isdigit((unsigned char)value[0]) || *end || errno || *flag->count < flag->minimum ||
            *flag->count > flag->maximum)
            options_fail(parser->line, "%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                         spelling, flag->minimum, flag->maximum, value);
    } else if (flag->list) {
        string_list_add(flag->list, value);
    } else if (flag->string) {
        if (flag->is_single && *flag->string)
            options_fail(parser->line, "%s may be given only once", spelling);
        if (flag->choices)
            check_choice(parser, flag, spelling, value);
        *flag->string = value;
    }
}

static bool looks_like_flag(const char *word)
{
    return word[0] == '-' && word[1];
}

static const struct flag *parse_flag(struct parser *parser, const char *word)
{
    bool is_long = word[1] == '-';
    int length = is_long ? (int)strcspn(word, "=") : 2;
    const char *value = word[length] ? word + length + is_long : NULL;
    char spelling[64];
    snprintf(spelling, sizeof(spelling), "%.*s", length, word);

    const struct flag *flag = find_flag(parser->line->flags, spelling);
    if (!flag)
        flag = find_flag(parser->limit_flags, spelling);
    if (!flag && (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0))
        print_help(parser);
    if (!flag)
        options_fail(parser->line, "there is no flag %s", spelling);

    if (flag->on) {
        if (value)
            options_fail(parser->line, "%s takes no value", spelling);
        *flag->on = true;
        return flag;
    }
    if (!value && !*parser->words)
        options_fail(parser->line, "%s needs a value: %s", spelling, flag->value_name);
    store_value(parser, flag, spelling, value ? value : *parser->words++);
    while (flag->takes_many && *parser->words && !looks_like_flag(*parser->words))
        store_value(parser, flag, spelling, *parser->words++);
    parser->flags_ended = flag->ends_flags;
    return flag;
}

static void report_progress(const char *line)
{
    report("%s", line);
}

static void make_network(const struct command_line *line, struct limit_options *options)
{
    if (!options->allow.count && options->allow_private.count)
        options_fail(line, "--allow-private allows nothing by itself: add --allow");
    if (!options->allow.count)
        return;
    struct mayfly_error error;
    options->limits.network =
        mayfly_network_create(options->allow.items, options->allow_private.items, &error);
    if (!options->limits.network)
        options_fail(line, "%s", error.message);
}

struct string_list options_parse(const struct command_line *line, int argc, char **argv)
{
    struct limit_options unused = {0}, *options = line->limits ? line->limits : &unused;
    struct mayfly_limits *limits = &options->limits;
    uint64_t memory_mib = limits->memory_mib, disk_mib = limits->disk_mib,
             max_processes = limits->max_processes;
    char timeout_help[128], memory_help[128], output_help[128];
    snprintf(timeout_help, sizeof(timeout_help), "CPU seconds (default: %s)",
             line->timeout_default ? line->timeout_default : OPTIONS_TEXT(MAYFLY_DEFAULT_TIMEOUT_S));
    snprintf(memory_help, sizeof(memory_help),
             "memory in use, files included unless --disk is set (default: %s)",
             line->memory_default ? line->memory_default : OPTIONS_TEXT(MAYFLY_DEFAULT_MEMORY_MIB));
    snprintf(output_help, sizeof(output_help), "stdout and stderr together (default: %s)",
             line->output_default ? line->output_default : OPTIONS_TEXT(MAYFLY_DEFAULT_OUTPUT_BYTES));
    const struct flag limit_flags[] = {
        {"image", 0, "NAME", "the guest's programs and packages (default: python)",
         .string = &options->pool.image},
        {"timeout", 0, "S", timeout_help, .seconds = &limits->timeout_s},
        {"wall-timeout", 0, "S", "seconds in all, for code that sleeps (default: 2 x timeout + 1)",
         .seconds = &limits->wall_timeout_s},
        {"memory", 0, "MIB", memory_help, .count = &memory_mib, .minimum = LIMIT_MEMORY_MIB_MIN,
         .maximum = MAYFLY_MEMORY_MIB_MAX},
        {"disk", 0, "MIB", "keep files on the host's disk, up to this size (default: 0, in memory)",
         .count = &disk_mib, .maximum = MAYFLY_DISK_MIB_MAX},
        {"max-processes", 0, "N", "processes at once (default: " OPTIONS_TEXT(MAYFLY_DEFAULT_PROCESSES) ")",
         .count = &max_processes, .minimum = LIMIT_PROCESSES_MIN, .maximum = MAYFLY_PROCESSES_MAX},
        {"max-output", 0, "BYTES", output_help, .count = &limits->max_output_bytes, .minimum = 1,
         .maximum = LIMIT_OUTPUT_BYTES_MAX},
        {"seed", 0, "N", "make the guest's randomness repeatable", .count = &limits->seed,
         .maximum = UINT64_MAX},
        {"allow", 0, "HOST[:PORT]", "let the guest connect there; may be repeated (default: no network)",
         .list = &options->allow},
        {"allow-private", 0, "RANGE", "let allowed names lead to these private addresses; may be repeated",
         .list = &options->allow_private},
        {"fresh-vm", 0, NULL, "a new process and VM for each job, in place of a reset",
         .on = &options->pool.fresh_vm},
        {"namespaces", 0, NULL, "also put each VM's process in empty namespaces",
         .on = &options->pool.namespaces},
        {"debug", 0, NULL, "show the guest kernel's log, which names unimplemented system calls",
         .on = &limits->debug},
        {0},
    };

    struct parser parser = {line, line->limits ? limit_flags : NULL, argv + (argc > 0), false};
    struct string_list operands = {0};
    while (*parser.words) {
        const char *word = *parser.words++;
        if (parser.flags_ended || !looks_like_flag(word)) {
            string_list_add(&operands, word);
            parser.flags_ended = parser.flags_ended || line->operand_ends_flags;
        } else if (strcmp(word, "--") == 0) {
            parser.flags_ended = true;
        } else {
            const uint64_t *given = parse_flag(&parser, word)->count;
            limits->seeded = limits->seeded || given == &limits->seed;
            options->has_disk = options->has_disk || given == &disk_mib;
        }
    }
    if (!line->usage && operands.count)
        options_fail(line, "unexpected argument '%s'", operands.items[0]);
    limits->memory_mib = memory_mib;
    limits->disk_mib = disk_mib;
    limits->max_processes = max_processes;
    options->pool.progress = report_progress;
    const char *debug = getenv("MAYFLY_DEBUG");
    limits->debug = limits->debug || (debug && *debug);
    make_network(line, options);
    return operands;
}
