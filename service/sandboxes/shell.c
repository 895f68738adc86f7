/* Clients ask for a login shell: `/bin/bash -l -c LINE` for a command, and `/bin/bash -i -l` for a terminal.
 */
#include "service/sandboxes/shell.h"

#include "common/buffer.h"
#include "common/embed.h"
#include "common/report.h"

#include <string.h>

enum {
    SHELL_WORDS = 3,         /* before LINE */
    PIECE_BYTES = 127 << 10, /* one argument of a program must be under 128 KiB */
};

EMBED_TEXT(login_script, "images/tool/mayfly_image/template/login.sh");

static void add(struct string_list *arguments, const char *word)
{
    string_list_add(arguments, allocated(strdup(word)));
}

static bool is_shell(const struct string_list *words, size_t count, const char *first, const char *second)
{
    return words->count == count && strcmp(words->items[0], "/bin/bash") == 0 &&
           strcmp(words->items[1], first) == 0 && strcmp(words->items[2], second) == 0;
}

/* A line that is too long for an argument goes in pieces, which the shell joins again. */
static void add_long_line(struct string_list *arguments, const char *line)
{
    size_t count = (strlen(line) + PIECE_BYTES - 1) / PIECE_BYTES;
    struct buffer joiner = {0};
    buffer_append_string(&joiner, "eval \"set --; ");
    for (size_t i = 0; i < count; i++)
        buffer_printf(&joiner, "${%zu}", i + 1);
    buffer_append_byte(&joiner, '"');
    string_list_add(arguments, joiner.data);
    add(arguments, "/bin/bash"); /* its $0 */
    for (size_t i = 0; i < count; i++)
        string_list_add(arguments, allocated(strndup(line + i * PIECE_BYTES, PIECE_BYTES)));
}

void shell_list_arguments(struct string_list *arguments, const struct string_list *asked, bool is_small_image)
{
    bool has_line = is_shell(asked, SHELL_WORDS + 1, "-l", "-c");
    size_t next = 0;
    if (!is_small_image && (has_line || is_shell(asked, SHELL_WORDS, "-i", "-l"))) {
        const char *const words[] = {"/bin/sh", "-c", login_script, "sh"};
        for (size_t i = 0; i < sizeof words / sizeof *words; i++)
            add(arguments, words[i]);
        next = SHELL_WORDS;
    } else if (asked->items[0][0] != '/') {
        add(arguments, "/usr/bin/env");
        add(arguments, "--");
    }
    for (; next < asked->count; next++) {
        if (has_line && next == SHELL_WORDS && strlen(asked->items[next]) > PIECE_BYTES)
            add_long_line(arguments, asked->items[next]);
        else
            add(arguments, asked->items[next]);
    }
}
