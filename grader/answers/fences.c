/*
 * Fences are CommonMark's, with the liberties that models take: one may open at the end of a sentence, have
 * code on its opening line, close at the end of a line of code, be followed by a tag, or never be closed.
 */
#include "grader/answers/fences.h"

#include "grader/answers/syntax.h"
#include "grader/formats/words.h"

#include <strings.h>

#define TAG_BYTES_MAX 40

struct opening {
    struct fence fence;
    char mark;
    size_t mark_count;
    bool is_markdown, has_open_fence;
};

static bool names_one_of(struct range name, const char *const *names)
{
    while (*names &&
           (range_size(name) != strlen(*names) || strncasecmp(name.start, *names, range_size(name)) != 0))
        names++;
    return *names != NULL;
}

/* Finds the name that starts what follows a mark, and may have any of `signs`. Pandoc writes {.python}. */
static struct range name_in(struct range info, const char *signs)
{
    struct range name = info;
    for (const char *const *prefix = LIST("{", " ", ".", "language-", "lang-"); *prefix; prefix++)
        name.start += range_starts_with(name, *prefix) ? strlen(*prefix) : 0;
    for (name.end = name.start;
         name.end < info.end && *name.end && (isalnum((unsigned char)*name.end) || strchr(signs, *name.end));)
        name.end++;
    return name;
}

/* Takes Python's name off the start of what follows a mark. */
static enum fence_language take_language(struct range *info)
{
    struct range name = name_in(*info, "");
    if (names_one_of(name, LIST("python", "python3", "py", "py3", "ipython", "ipython3", "pypy", "pypy3"))) {
        *info = range_trim((struct range){name.end, info->end});
        return FENCE_PYTHON;
    }
    if (names_one_of(name, LIST("text", "txt", "plain", "plaintext", "code", "none", "markdown", "md")))
        return FENCE_TEXT;
    return range_size(*info) ? FENCE_OTHER : FENCE_UNMARKED;
}

/* Takes up to `most` marks of block quotes off the start of a line, and returns how many. */
static size_t take_quotes(struct range *line, size_t most)
{
    size_t count = 0;
    for (const char *at = line->start; count < most && at < line->end && (*at == ' ' || *at == '>'); at++) {
        if (*at == '>') {
            count++;
            line->start = at + 1 + (at + 1 < line->end && at[1] == ' ');
        }
    }
    return count;
}

/* Tells code from the title or the options that an opening line may have. */
static bool starts_code(struct range text)
{
    return range_starts_with(text, "def ") || range_starts_with(text, "class ") ||
           range_starts_with(text, "import ") || range_starts_with(text, "from ") ||
           range_starts_with(text, "@") || range_starts_with(text, "print(") || range_find(text, " = ") ||
           range_find(text, "input(");
}

/* Drops tags such as </answer> and <|im_end|> from the end of a line. */
static struct range without_tags(struct range text)
{
    while (range_size(text) && (text.end[-1] == '>' || text.end[-1] == ']')) {
        size_t size = range_size(text) < TAG_BYTES_MAX ? range_size(text) : TAG_BYTES_MAX;
        const char *tag = memrchr(text.end - size, text.end[-1] == '>' ? '<' : '[', size);
        if (!tag)
            break;
        text = range_trim((struct range){text.start, tag});
    }
    return text;
}

/* If the fence also closes on this line, it is given its whole body. Otherwise only `body.start` is set. */
static bool opens(struct range line, struct opening *opening, bool is_any_wanted)
{
    const char *start = line.start;
    size_t quotes = take_quotes(&line, SIZE_MAX);
    struct range text = range_trim(line);
    const char *mark = range_starts_with(text, "~~~") ? text.start : range_find(text, "```"), *after = mark;
    if (!mark)
        return false;
    while (after < text.end && *after == *mark)
        after++;
    struct range info = range_trim((struct range){after, text.end});
    bool is_first = mark == text.start;
    *opening = (struct opening){.mark = *mark, .mark_count = after - mark};
    struct fence *fence = &opening->fence;
    struct range name = name_in(info, "+#_.-");
    *fence = (struct fence){.name = name,
                            .start = start,
                            .body.start = line.end,
                            .language = take_language(&info),
                            .quotes = quotes};
    opening->is_markdown = names_one_of(info, LIST("markdown", "md"));
    fence->indent = is_first ? mark - line.start : 0;
    fence->is_bare =
        is_first && !quotes && !range_size(without_tags(info)) && fence->language != FENCE_PYTHON;

    const char *closing = range_find(info, "```");
    if (closing) {
        fence->body = (struct range){info.start, closing};
        bool has_code = starts_code(fence->body) || (is_first && fence->language == FENCE_PYTHON);
        fence->language = is_first && fence->language == FENCE_PYTHON ? FENCE_PYTHON : FENCE_UNMARKED;
        return fence->is_closed = has_code;
    }
    if (starts_code(info) && (fence->language == FENCE_PYTHON || is_first)) {
        fence->body.start = info.start;
        fence->language = fence->language == FENCE_PYTHON ? FENCE_PYTHON : FENCE_UNMARKED;
        return true;
    }
    if (memchr(info.start, '`', range_size(info)))
        return false;
    if (fence->language == FENCE_UNMARKED)
        return is_first || mark[-1] == '>';
    bool is_wanted = fence->language == FENCE_PYTHON || (is_any_wanted && range_equals(name, info));
    return is_first || (is_wanted && !memchr(after, ' ', text.end - after));
}

static size_t count_marks(struct range text, char mark, bool from_end)
{
    size_t count = 0;
    while (count < range_size(text) && (from_end ? *(text.end - 1 - count) : text.start[count]) == mark)
        count++;
    return count;
}

/* A fence of Markdown may hold other fences, even with marks like its own. `rest` follows the line of this
 * mark. */
static bool belongs_to_inner_fence(struct opening *opening, struct range info, struct range rest)
{
    bool was_open = opening->has_open_fence;
    opening->has_open_fence =
        !was_open && (range_size(without_tags(range_trim(info))) || starts_code(range_take_line(&rest)));
    return was_open || opening->has_open_fence;
}

/* Takes lines up to the closing mark. A mark that is indented deeper is code, as in a docstring's example. */
static void take_body(struct range *rest, struct opening *opening)
{
    struct fence *fence = &opening->fence;
    while (rest->start < rest->end) {
        const char *start = rest->start;
        struct range line = range_take_line(rest);
        take_quotes(&line, fence->quotes);
        struct range text = range_trim(line);
        size_t leading = count_marks(text, opening->mark, false);
        if (leading >= opening->mark_count && (size_t)(text.start - line.start) < fence->indent + 4) {
            struct range info = {text.start + leading, text.end};
            if (opening->is_markdown && belongs_to_inner_fence(opening, info, *rest))
                continue;
            fence->body.end = start;
            fence->is_closed = take_language(&info) != FENCE_PYTHON;
            if (!fence->is_closed)
                rest->start = start;
            return;
        }
        text = without_tags(text);
        size_t trailing = count_marks(text, '`', true);
        text.end -= trailing;
        if (opening->mark == '`' && !opening->is_markdown && trailing >= opening->mark_count &&
            range_size(text) && !memchr(text.start, '`', range_size(text))) {
            fence->body.end = text.end;
            fence->is_closed = true;
            return;
        }
    }
    fence->body.end = rest->end;
}

/* An answer may be code with no fence around it, whose docstring has an example or an underlined title. */
static bool take_docstring(struct range *rest)
{
    struct range after = *rest, token = range_trim(range_take_line(&after));
    if (!range_starts_with(token, "\"\"\"") && !range_starts_with(token, "'''"))
        return false;
    after = *rest;
    if (!syntax_next_token(&after, &token) || range_find(token, "\n```"))
        return false;
    range_take_line(&after);
    *rest = after;
    return true;
}

static bool take_fence(struct range *rest, struct fence *fence, bool is_any_wanted)
{
    for (struct opening opening; rest->start < rest->end;) {
        if (take_docstring(rest) || !opens(range_take_line(rest), &opening, is_any_wanted))
            continue;
        if (!opening.fence.is_closed)
            take_body(rest, &opening);
        *fence = opening.fence;
        return true;
    }
    return false;
}

bool fence_next(struct range *rest, struct fence *fence)
{
    return take_fence(rest, fence, false);
}

bool fence_next_of_any(struct range *rest, struct fence *fence)
{
    return take_fence(rest, fence, true);
}

void fence_append_code(struct buffer *code, const struct fence *fence)
{
    for (struct range rest = range_without_bom(fence->body); rest.start < rest.end;) {
        struct range line = range_take_line(&rest);
        take_quotes(&line, fence->quotes);
        for (size_t i = 0; i < fence->indent && range_size(line) && isblank((unsigned char)*line.start); i++)
            line.start++;
        range_append(code, line);
    }
}
