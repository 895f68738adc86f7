/*
 * What the grader does with text that a sample or a model chose: comparing outputs and values, finding
 * fences, and cutting JSON. The input is two texts with a NUL between them. Pickles get a target here too,
 * since inside a row they lie behind a checksum.
 */
#include "common/json.h"
#include "grader/answers/foreign.h"
#include "grader/formats/packed.h"
#include "grader/formats/spans.h"
#include "grader/judges/compare.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void check_comparisons(struct mayfly_bytes first, struct mayfly_bytes second)
{
    const struct comparison exact = {0},
                            lenient = {.tolerance = 1e-6, .trim_start = true, .loose = true, .unwrap = true};
    bool same_text = compare_text(first, second, &exact), same_value = compare_values(first, second, &exact);
    require(same_text == compare_text(second, first, &exact));
    require(compare_text(first, second, &lenient) || !same_text);
    require(compare_values(first, second, &lenient) || !same_value);
}

static void make_foreign_programs(struct buffer *text, struct mayfly_bytes first, struct answer answer)
{
    static const char rows[] =
        "[{\"comment\": \"//\", \"quotes\": \"\\\"'`/\"}, {\"comment\": \"#\"}, "
        "{\"reads_input\": [\"read\", \"\"], \"writes_output\": [\"echo\"], \"shows_use\": [\".sh\"]}]";
    yyjson_doc *document = yyjson_read(rows, strlen(rows), 0);
    const struct problem problems[] = {
        {.in_source.prompt = first, .test = bytes_of_string("} main() { f(); } }")},
        {.in_source = {first, .is_inserted = true}, .test = first},
        {.kind = PROBLEM_STDIN}};
    yyjson_arr_iter items = yyjson_arr_iter_with(yyjson_doc_get_root(document));
    for (struct language language = {.name = "c"}; (language.own = yyjson_arr_iter_next(&items));)
        for (size_t i = 0; i < sizeof problems / sizeof *problems; i++)
            foreign_program(text, answer, &problems[i], &language, true);
    yyjson_doc_free(document);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *split = memchr(data, 0, size) ?: data + size;
    struct mayfly_bytes whole = {data, size}, first = {data, split - data};
    struct mayfly_bytes second = {split + (first.size < size), size - first.size - (first.size < size)};
    check_comparisons(first, second);

    struct buffer text = {0};
    const struct problem problems[] = {{.entry_point = first},
                                       {.test = first},
                                       {.prompt = first, .helpers = first, .shares_helpers = true},
                                       {.kind = PROBLEM_STDIN, .asks_for_tags = true}};
    struct answer answer = {.text = second, .kind = size % 2 ? ANSWER_WHOLE : ANSWER_COMPLETION};
    for (size_t i = 0; i < sizeof problems / sizeof *problems; i++)
        answer_program(&text, answer, &problems[i], true);
    make_foreign_programs(&text, first, answer);

    struct mayfly_bytes part;
    if (packed_find_string(whole, &part))
        buffer_append(&text, part.data, part.size);
    struct spans spans;
    if (spans_open(&spans, whole, '{') || spans_open(&spans, whole, '[')) {
        while (spans_next(&spans, &part))
            span_append_flat(&text, part);
    }
    buffer_free(&text);
    return 0;
}
