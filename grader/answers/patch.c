/*
 * Fences of code close more freely than these may. A diff of a Markdown file has marks of its own, after a
 * space or a sign, so here a fence closes only at a mark that is indented no deeper than its opening one.
 */
#include "grader/answers/patch.h"

#include "grader/answers/diff.h"
#include "grader/answers/marks.h"
#include "grader/answers/turn.h"

#define FENCES_MAX 64

/* It is no diff, so it fails. An empty patch would have its tests run. */
#define NO_ANSWER "the reasoning never ends, so there is no answer\n"

struct diff_fence {
    struct range body;
    size_t indent;
};

static size_t count_leading(struct range text, char byte)
{
    size_t count = 0;
    while (count < range_size(text) && text.start[count] == byte)
        count++;
    return count;
}

static bool starts_diff(struct range text)
{
    return range_starts_with(text, "diff --git ") || range_starts_with(text, "--- ");
}

/* Returns whether the fence holds a diff. `rest` starts after its opening line. */
static bool take_body(struct range *rest, struct diff_fence *fence, char mark, size_t mark_count)
{
    bool has_diff = false;
    for (fence->body = *rest; range_size(*rest);) {
        struct range line = range_take_line(rest), text = range_trim(line);
        if (count_leading(line, ' ') <= fence->indent && count_leading(text, mark) >= mark_count) {
            fence->body.end = line.start;
            break;
        }
        has_diff |= starts_diff(text);
    }
    return has_diff;
}

/* Keeps the last FENCES_MAX, and returns how many there are in all. It stops at a diff that has no fence. */
static size_t find_fences(struct range rest, struct diff_fence fences[FENCES_MAX])
{
    size_t count = 0;
    while (range_size(rest) && (count || !range_starts_with(rest, "diff --git "))) {
        struct range line = range_take_line(&rest), text = range_trim(line);
        const char *mark = range_starts_with(text, "~~~") ? text.start : range_find(text, "```");
        if (!mark)
            continue;
        size_t mark_count = count_leading((struct range){mark, text.end}, *mark);
        struct range info = {mark + mark_count, text.end};
        struct diff_fence fence = {.indent = count_leading(line, ' ')};
        bool opens = !range_find(info, "`") && (mark == text.start || !range_find(info, " "));
        if (opens && take_body(&rest, &fence, *mark, mark_count))
            fences[count++ % FENCES_MAX] = fence;
    }
    return count;
}

static void append_body(struct buffer *text, const struct diff_fence *fence)
{
    for (struct range rest = fence->body; range_size(rest);) {
        struct range line = range_take_line(&rest);
        size_t indent = count_leading(line, ' ');
        line.start += indent < fence->indent ? indent : fence->indent;
        range_append(text, line);
    }
}

/* A fence that cannot be read, or that a later one writes again, was a draft. */
static bool adds_to(const struct buffer *later, const struct buffer *earlier)
{
    struct diff kept, other;
    struct mayfly_error ignored;
    diff_read(&kept, range_of(buffer_bytes(later)), &ignored);
    bool adds = diff_read(&other, range_of(buffer_bytes(earlier)), &ignored);
    for (size_t i = 0; adds && i < other.count; i++)
        adds = !diff_touches(&kept, other.files[i].path.data);
    diff_free(&kept);
    diff_free(&other);
    return adds;
}

void patch_extract(struct buffer *patch, struct range answer)
{
    if (starts_diff(answer)) { /* any tags and marks in it are its files' own */
        range_append(patch, answer);
        return;
    }
    answer = turn_of_model(answer);
    if (!marks_drop_reasoning(&answer)) {
        buffer_append_string(patch, NO_ANSWER);
        return;
    }
    struct diff_fence fences[FENCES_MAX];
    size_t count = find_fences(answer, fences);
    struct buffer kept = {0};
    for (size_t back = 1; back <= count && back <= FENCES_MAX; back++) {
        struct buffer body = {0};
        append_body(&body, &fences[(count - back) % FENCES_MAX]);
        if (back == 1 || adds_to(&kept, &body)) {
            buffer_append(&body, kept.data, kept.size);
            buffer_free(&kept);
            kept = body;
        } else {
            buffer_free(&body);
        }
    }
    range_append(patch, count ? range_of(buffer_bytes(&kept)) : marks_unwrap(answer));
    buffer_free(&kept);
}
