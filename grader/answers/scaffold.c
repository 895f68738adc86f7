/* Whatever the answer's shape, its program leaves open just the braces that the test closes. */
#include "grader/answers/scaffold.h"

#include "grader/formats/source.h"

static bool find_open_item(const struct notation *notation, struct range code, struct item *item)
{
    while (outline_next_item(notation, &code, item) && !item->is_open)
        continue;
    return item->is_open;
}

struct scaffold scaffold_of(const struct problem *problem, const struct language *language)
{
    struct scaffold scaffold = {.notation = outline_notation(language),
                                .prompt = range_of(problem->in_source.prompt),
                                .function = range_of(problem->entry_point),
                                .test = range_of(problem->test)};
    if (!scaffold.notation.comment)
        return scaffold;
    struct item item;
    if (find_open_item(&scaffold.notation, scaffold.prompt, &item) &&
        (!item.is_class || find_open_item(&scaffold.notation, item.body, &item)) &&
        outline_count(&scaffold.notation, scaffold.test, item.name)) /* or else it is only a helper */
        scaffold.function = item.name;
    scaffold.prompt_depth = outline_depth(&scaffold.notation, scaffold.prompt);
    scaffold.test_closes =
        range_starts_with(range_trim(scaffold.test), "}") && !problem->in_source.is_inserted;
    if (scaffold.test_closes)
        scaffold.test.start = range_trim(scaffold.test).start + 1;
    long depth = outline_depth(&scaffold.notation, scaffold.test);
    scaffold.test_depth = depth < 0 && scaffold.prompt_depth > scaffold.test_closes ? -depth : 0;
    return scaffold;
}

static bool wants_name(const struct scaffold *scaffold, struct range name)
{
    if (!range_size(name) || range_size(scaffold->function))
        return range_size(name) && range_equals(name, scaffold->function);
    if (range_is(name, "main"))
        return !range_size(scaffold->test);
    return source_count_mentions(range_bytes(scaffold->test), range_bytes(name)) > 0;
}

bool scaffold_wants(const struct scaffold *scaffold, const struct item *item)
{
    struct range members = item->body;
    struct item member;
    for (int i = 0; item->is_class && i < SCAFFOLD_ITEMS_MAX &&
                    outline_next_item(&scaffold->notation, &members, &member);
         i++)
        if (wants_name(scaffold, member.name))
            return true;
    return wants_name(scaffold, item->name);
}

static bool find_wanted(const struct scaffold *scaffold, struct range code, struct item *item)
{
    for (int i = 0; i < SCAFFOLD_ITEMS_MAX && outline_next_item(&scaffold->notation, &code, item); i++)
        if (scaffold_wants(scaffold, item))
            return true;
    return false;
}

/* A function's body may give the function's own name to a variable, or to an inner function. */
static bool is_local(const struct scaffold *scaffold, struct range code, const struct item *item)
{
    if (scaffold->prompt_depth <= 0 || item->is_class)
        return false;
    if (!item->body.start && !range_find(item->text, "=>"))
        return true;
    const char *line = memrchr(code.start, '\n', item->name.start - code.start);
    return scaffold->prompt_depth == 1 && isblank((unsigned char)*(line ? line + 1 : code.start)) &&
           outline_depth(&scaffold->notation, code) < 0;
}

bool scaffold_is_answered_by(const struct scaffold *scaffold, struct range code)
{
    struct item item;
    if (scaffold->notation.comment)
        return find_wanted(scaffold, code, &item) && !is_local(scaffold, code, &item);
    struct range prompt = range_trim(scaffold->prompt);
    const char *newline = memrchr(prompt.start, '\n', range_size(prompt));
    struct range signature = range_trim((struct range){newline ?: prompt.start, prompt.end});
    return range_size(signature) &&
           memmem(code.start, range_size(code), signature.start, range_size(signature));
}

static bool defines(const struct notation *notation, struct range code, struct range name)
{
    struct item item;
    for (int i = 0; range_size(name) && i < SCAFFOLD_ITEMS_MAX && outline_next_item(notation, &code, &item);
         i++)
        if (range_equals(item.name, name))
            return true;
    return false;
}

/* Appends the finished items of a part of the prompt, but for those that the code has too. */
static void append_lacking(struct buffer *program, const struct notation *notation, struct range prompt,
                           struct range code)
{
    for (struct item item; outline_next_item(notation, &prompt, &item) && !item.is_open;)
        if (!defines(notation, code, item.name))
            range_append(program, item.text);
    buffer_append_string(program, program->size ? "\n" : "");
}

static void append_renamed(struct buffer *text, const struct notation *notation, struct range code,
                           struct range from, struct range to)
{
    struct range rest = code;
    for (struct range token = {0}; outline_next_token(notation, &rest, &token);) {
        if (range_equals(token, from)) {
            range_append(text, (struct range){code.start, token.start});
            range_append(text, to);
            code.start = token.end;
        }
    }
    range_append(text, code);
}

/* The class that has the function goes last and takes the prompt's name. Code with no class is put into it.
 */
static void append_in_class(struct buffer *program, const struct scaffold *scaffold,
                            const struct item *wanted, struct range code)
{
    const struct notation *notation = &scaffold->notation;
    struct buffer renamed = {0};
    struct item own;
    if (find_wanted(scaffold, code, &own) && own.is_class && !defines(notation, code, wanted->name)) {
        append_renamed(&renamed, notation, code, own.name, wanted->name);
        code = range_of(buffer_bytes(&renamed));
    }
    if (find_wanted(scaffold, code, &own) && own.is_class) {
        range_append(program, (struct range){code.start, own.text.start});
        range_append(program, (struct range){own.text.end, code.end});
        buffer_append_byte(program, '\n');
        range_append(program, (struct range){own.text.start, own.body.start});
        code = own.body;
    } else {
        range_append(program, (struct range){wanted->text.start, wanted->body.start});
        buffer_append_byte(program, '\n');
    }
    range_append(program, code);
    buffer_append_byte(program, '\n');
    append_lacking(program, notation, wanted->body, code);
    buffer_append_string(program, scaffold->test_depth ? "" : "}\n");
    buffer_free(&renamed);
}

void scaffold_append_whole(struct buffer *program, const struct scaffold *scaffold, struct range code)
{
    struct item last = {0};
    if (scaffold->prompt_depth > 0) {
        append_lacking(program, &scaffold->notation, scaffold->prompt, code);
        find_open_item(&scaffold->notation, scaffold->prompt, &last);
    }
    if (last.is_open && last.is_class)
        append_in_class(program, scaffold, &last, code);
    else
        range_append(program, code);
}

/* Such a line shows that the code is finished, even if the count of its braces has been misled. */
static bool ends_unindented(struct range code)
{
    code = range_trim(code);
    const char *line = memrchr(code.start, '\n', range_size(code));
    return line && line[1] == '}';
}

void scaffold_append_continued(struct buffer *program, const struct scaffold *scaffold, struct range code,
                               bool is_cut)
{
    range_append(program, scaffold->prompt);
    range_append(program, code);
    if (scaffold->prompt_depth <= 0)
        return;
    long open = scaffold->prompt_depth + outline_depth(&scaffold->notation, code) - scaffold->test_depth;
    if (is_cut && scaffold->test_closes)
        open = 1;
    else if (open > scaffold->prompt_depth || (open > 0 && ends_unindented(code)))
        open = 0;
    for (; open > 0; open--)
        buffer_append_string(program, "\n}");
    const char *brace = memrchr(code.start, '}', range_size(code));
    if (open < 0 && scaffold->test_depth && brace) /* it has closed the class that the test is in */
        buffer_truncate(program, program->size - (code.end - brace));
    buffer_append_byte(program, '\n');
}
