/*
 * Fences are CommonMark's, with the liberties that models take: one may open at the end of a sentence, close
 * at the end of a line of code, be cut off by the end of the answer, or have been opened by the prompt.
 */
#include "grader/answers/extract.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

struct range {
    const char *start, *end;
};

enum rank {
    RANK_OTHER_LANGUAGE,
    RANK_UNMARKED,
    RANK_PYTHON,
    RANK_DEFINES_ENTRY
};

struct fence {
    struct range body;
    char mark;
    size_t mark_count, indent;
    enum rank rank;
};

static struct range take_line(struct range *rest)
{
    const char *newline = memchr(rest->start, '\n', rest->end - rest->start);
    struct range line = {rest->start, newline ? newline + 1 : rest->end};
    rest->start = line.end;
    return line;
}

static struct range trim(struct range range)
{
    while (range.start < range.end && isspace((unsigned char)*range.start))
        range.start++;
    while (range.start < range.end && isspace((unsigned char)range.end[-1]))
        range.end--;
    return range;
}

static const char *find(struct range range, const char *part)
{
    return memmem(range.start, range.end - range.start, part, strlen(part));
}

static enum rank rank_of_language(struct range info)
{
    size_t size = 0;
    while (info.start + size < info.end && isalnum((unsigned char)info.start[size]))
        size++;
    static const char *const names[] = {"python", "python3", "py", "py3"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (size == strlen(names[i]) && strncasecmp(info.start, names[i], size) == 0)
            return RANK_PYTHON;
    }
    return info.start == info.end ? RANK_UNMARKED : RANK_OTHER_LANGUAGE;
}

static bool opens(struct range line, struct fence *fence)
{
    struct range text = trim(line);
    size_t size = text.end - text.start;
    bool tildes = size >= 3 && memcmp(text.start, "~~~", 3) == 0;
    const char *mark = tildes ? text.start : memmem(text.start, size, "```", 3);
    if (!mark)
        return false;
    const char *info = mark;
    while (info < text.end && *info == *mark)
        info++;
    enum rank rank = rank_of_language(trim((struct range){info, text.end}));
    if (memchr(info, '`', text.end - info))
        return false;
    if (mark != text.start && (rank != RANK_PYTHON || memchr(info, ' ', text.end - info)))
        return false;
    *fence = (struct fence){.mark = *mark, .mark_count = info - mark, .rank = rank};
    fence->indent = mark == text.start ? mark - line.start : 0;
    return true;
}

/* Takes lines up to the closing mark. A mark that is indented deeper is code, as in a docstring's example. */
static void take_body(struct range *rest, struct fence *fence)
{
    fence->body = *rest;
    while (rest->start < rest->end) {
        struct range line = take_line(rest), text = trim(line);
        const char *marks = text.end;
        while (marks > text.start && marks[-1] == fence->mark)
            marks--;
        if ((size_t)(text.end - marks) < fence->mark_count)
            continue;
        bool alone = marks == text.start;
        bool after_code = fence->mark == '`' && !alone && !memchr(text.start, '`', marks - text.start);
        if (after_code || (alone && (size_t)(marks - line.start) < fence->indent + 4)) {
            fence->body.end = alone ? line.start : marks;
            return;
        }
    }
}

static bool defines(struct range body, struct mayfly_bytes entry_point)
{
    const char *name = entry_point.data,
               *space = entry_point.size ? memchr(name, ' ', entry_point.size) : NULL;
    size_t size = space ? (size_t)(space - name) : entry_point.size;
    while (size && body.start < body.end) {
        struct range line = trim(take_line(&body));
        if (line.end - line.start < 4 || memcmp(line.start, "def ", 4) != 0)
            continue;
        line = trim((struct range){line.start + 4, line.end});
        if ((size_t)(line.end - line.start) > size && memcmp(line.start, name, size) == 0 &&
            (line.start[size] == '(' || line.start[size] == ' ' || line.start[size] == '['))
            return true;
    }
    return false;
}

/*
 * A prompt may end with an open fence. So if an answer defines the entry point before its first mark, and
 * that mark names no language, the mark closes the prompt's fence. The exception is a mark that is followed
 * by another definition: then the text before it was a draft.
 */
static struct fence take_fence_of_prompt(struct range *rest, struct mayfly_bytes entry_point)
{
    struct range after = *rest;
    struct fence fence;
    while (after.start < after.end) {
        struct range line = take_line(&after), before = {rest->start, line.start};
        if (!opens(line, &fence))
            continue;
        if (fence.rank != RANK_UNMARKED || fence.indent || !defines(before, entry_point))
            break;
        struct range following = after;
        take_body(&following, &fence);
        if (defines(fence.body, entry_point) && !find(fence.body, "```"))
            break;
        *rest = after;
        return (struct fence){.body = before, .rank = RANK_DEFINES_ENTRY};
    }
    return (struct fence){0};
}

bool extract_fence(struct buffer *code, struct mayfly_bytes answer, struct mayfly_bytes entry_point)
{
    struct range rest = {answer.data, (const char *)answer.data + answer.size};
    struct fence best = take_fence_of_prompt(&rest, entry_point), fence;
    while (rest.start < rest.end) {
        if (!opens(take_line(&rest), &fence))
            continue;
        take_body(&rest, &fence);
        if (fence.rank != RANK_OTHER_LANGUAGE && defines(fence.body, entry_point))
            fence.rank = RANK_DEFINES_ENTRY;
        if (fence.rank >= best.rank && fence.body.start < fence.body.end)
            best = fence;
    }
    if (best.rank == RANK_OTHER_LANGUAGE)
        return false;
    while (best.body.start < best.body.end) {
        struct range line = take_line(&best.body);
        for (size_t i = 0; i < best.indent && line.start < line.end && isblank((unsigned char)*line.start);
             i++)
            line.start++;
        buffer_append(code, line.start, line.end - line.start);
    }
    return true;
}

struct mayfly_bytes extract_tagged(struct mayfly_bytes answer)
{
    struct range range = {answer.data, (const char *)answer.data + answer.size};
    if (!answer.size)
        return answer;
    range.end = find(range, "</code>") ?: range.end;
    range.end = find(range, "\nEND SOLUTION") ?: range.end;
    const char *tag = find(range, "<code>");
    if (tag)
        range.start = tag + strlen("<code>");
    return (struct mayfly_bytes){range.start, range.end - range.start};
}
