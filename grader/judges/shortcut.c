/* Any doubt is answered with false, which costs only the time to make a plan. */
#include "grader/judges/shortcut.h"

#include <stdio.h>
#include <string.h>

#define NAME_SIZE_MAX 100
#define START "assert "

/* The guest's builtins and keywords that start with a small letter. */
static const char known_names[] =
    " abs aiter all and anext any as ascii assert async await bin bool break breakpoint bytearray bytes "
    "callable chr class classmethod compile complex continue copyright credits def del delattr dict dir "
    "display divmod elif else enumerate eval except exec exit filter finally float for format from "
    "frozenset getattr global globals hasattr hash help hex id if import in input int is isinstance "
    "issubclass iter lambda len license list locals map max memoryview min next nonlocal not object oct "
    "open or ord pass pow print property quit raise range repr return reversed round set setattr slice "
    "sorted staticmethod str sum super try tuple type vars while with yield zip ";

/* With one of these, a script may define tests or start a runner, or pass over its first call. */
static const char *const doubtful_words[] = {"def",  "class", "import",  "__import__",
                                             "exec", "eval",  "globals", "else"};

static bool is_letter(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_';
}

static bool has_word(struct mayfly_bytes text, const char *word)
{
    const char *start = text.data, *end = start + text.size;
    size_t size = strlen(word);
    for (const char *at = start; (at = memmem(at, end - at, word, size)); at++) {
        if (at + size == end || !is_letter(at[size]))
            return true;
    }
    return false;
}

bool shortcut_is_one_assertion_script(struct mayfly_bytes test)
{
    if (test.size < strlen(START) || memcmp(test.data, START, strlen(START)) != 0)
        return false;
    const char *name = (const char *)test.data + strlen(START), *end = (const char *)test.data + test.size,
               *at = name;
    while (at < end && at - name < NAME_SIZE_MAX && (is_letter(*at) || (*at >= '0' && *at <= '9')))
        at++;
    if (at == end || *at != '(' || *name < 'a' || *name > 'z')
        return false;
    char word[NAME_SIZE_MAX + 3];
    snprintf(word, sizeof word, " %.*s ", (int)(at - name), name);
    if (strstr(known_names, word))
        return false;
    for (size_t i = 0; i < sizeof doubtful_words / sizeof *doubtful_words; i++) {
        if (has_word(test, doubtful_words[i]))
            return false;
    }
    return !memmem(test.data, test.size, "test", strlen("test"));
}
