/* Reasoning is told by tags or, in gpt-oss, by the channel that a message is on. */
#include "grader/answers/marks.h"

#include "grader/answers/scanner.h"
#include "grader/answers/syntax.h"

enum role {
    ROLE_STARTS_REASONING,
    ROLE_STARTS_CHANNEL, /* of reasoning, after which only the final channel has an answer */
    ROLE_ENDS_REASONING,
    ROLE_STARTS_CODE,
    ROLE_ENDS_CODE
};

static const struct {
    const char *text;
    enum role role;
} known[] = {
    {"<think>", ROLE_STARTS_REASONING},
    {"</think>", ROLE_ENDS_REASONING},
    {"<thinking>", ROLE_STARTS_REASONING},
    {"</thinking>", ROLE_ENDS_REASONING},
    {"[THINK]", ROLE_STARTS_REASONING},
    {"[/THINK]", ROLE_ENDS_REASONING},
    {"<|begin_of_thought|>", ROLE_STARTS_REASONING},
    {"<|end_of_thought|>", ROLE_ENDS_REASONING},
    {"<|channel|>analysis", ROLE_STARTS_CHANNEL},
    {"<|channel|>commentary", ROLE_STARTS_CHANNEL},
    {"<|channel|>final<|message|>", ROLE_ENDS_REASONING},
    {"<|channel|>final", ROLE_ENDS_REASONING},
    {"<|begin_of_solution|>", ROLE_STARTS_CODE},
    {"<answer>", ROLE_STARTS_CODE},
    {"</answer>", ROLE_ENDS_CODE},
    {"<solution>", ROLE_STARTS_CODE},
    {"</solution>", ROLE_ENDS_CODE},
    {"<code>", ROLE_STARTS_CODE},
    {"</code>", ROLE_ENDS_CODE},
    {"[PYTHON]", ROLE_STARTS_CODE},
    {"[/PYTHON]", ROLE_ENDS_CODE},
    {"[BEGIN]", ROLE_STARTS_CODE},
    {"[DONE]", ROLE_ENDS_CODE},
    {"</s>", ROLE_ENDS_CODE},
    {"<eos>", ROLE_ENDS_CODE},
    {"<end_of_turn>", ROLE_ENDS_CODE},
};

struct mark {
    struct range text;
    enum role role;
    bool starts_line;
};

static bool read_mark(const struct scanner *scanner, struct mark *mark)
{
    const char *at = scanner->at;
    struct range rest = {at, scanner->text.end};
    size_t size = 0;
    mark->role = ROLE_ENDS_CODE;
    for (size_t i = 0; !size && i < sizeof known / sizeof *known; i++) {
        if (range_starts_with(rest, known[i].text)) {
            size = strlen(known[i].text);
            mark->role = known[i].role;
        }
    }
    size = size ?: scanner_token_size(rest);
    mark->text = (struct range){at, at + size};
    mark->starts_line = at == scanner->text.start || at[-1] == '\n';
    /* In the middle of a line, `states[DONE]` and `low<code>high` are Python. */
    if (size && !mark->starts_line && at[1] != '/' && at[1] != '|')
        return *at == '<' && (mark->role == ROLE_ENDS_CODE || !source_is_name_byte(at[-1]));
    return size > 0;
}

static bool next_mark(struct scanner *scanner, struct mark *mark)
{
    for (; scanner_find_bracket(scanner); scanner->at++) {
        if (read_mark(scanner, mark)) {
            scanner->at = mark->text.end;
            return true;
        }
    }
    return false;
}

/* Decoded without its special tokens, gpt-oss reads "analysisWe need ...assistantfinalHere is ...". */
static bool drop_bare_channel(struct range *text)
{
    struct range rest = range_trim(*text), word, next;
    if (!range_starts_with(rest, "analysis"))
        return true;
    const char *final = range_find(rest, "assistantfinal");
    if (final) {
        text->start = final + strlen("assistantfinal");
        return true;
    }
    /* Python does not start with two names, but a sentence does. */
    return !(syntax_next_token(&rest, &word) && range_size(word) > strlen("analysis") &&
             isupper((unsigned char)word.start[strlen("analysis")]) && syntax_next_token(&rest, &next) &&
             (syntax_is_name(next) || *next.start == '\''));
}

/* The opening tag may be missing, since many chat templates put it at the end of the prompt. */
bool marks_drop_reasoning(struct range *text)
{
    if (!drop_bare_channel(text))
        return false;
    struct scanner scanner = {.text = *text, .at = text->start};
    const char *first = range_trim(*text).start;
    for (struct mark mark; next_mark(&scanner, &mark);) {
        if (mark.role == ROLE_ENDS_REASONING) {
            *text = (struct range){mark.text.end, scanner.text.end};
            for (first = text->start; first < text->end && isspace((unsigned char)*first);)
                first++;
            scanner.in_prose = false;
        } else if (mark.role == ROLE_STARTS_CHANNEL) {
            first = text->start = text->end = mark.text.start;
            scanner.in_prose = true;
        } else if (mark.role == ROLE_STARTS_REASONING && !scanner.in_prose &&
                   (mark.starts_line || mark.text.start == first)) {
            text->end = mark.text.start;
            scanner.in_prose = true;
        }
    }
    return !scanner.in_prose || first < text->end;
}

struct range marks_unwrap(struct range text)
{
    struct scanner scanner = {.text = text, .at = text.start};
    for (struct mark mark; next_mark(&scanner, &mark);) {
        if (mark.role == ROLE_ENDS_CODE)
            return (struct range){text.start, mark.text.start};
        if (mark.role == ROLE_STARTS_CODE)
            text.start = mark.text.end;
    }
    return text;
}
