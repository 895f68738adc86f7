/*
 * A model that is not stopped at its end-of-text token goes on to write other turns and other documents. So
 * the first end counts, unless the turn was the prompt's or only called a tool.
 */
#include "grader/answers/turn.h"

#include "grader/answers/scanner.h"
#include "grader/formats/words.h"

#define NAME_BYTES_MAX 24

enum token_role {
    TOKEN_OTHER,
    TOKEN_ENDS_TEXT,
    TOKEN_ENDS_TURN,
    TOKEN_STARTS_MODEL, /* a turn of the model's */
    TOKEN_STARTS_OTHER  /* a turn of the user, the system or a tool */
};

struct token {
    struct range text;
    enum token_role role;
    char name[NAME_BYTES_MAX]; /* its letters in lower case, since models differ in the signs between them */
};

static size_t plain_token_size(struct range rest)
{
    for (const char *const *token =
             LIST("<s>", "</s>", "<bos>", "<eos>", "<pad>", "<start_of_turn>", "<end_of_turn>");
         *token; token++) {
        if (range_starts_with(rest, *token))
            return strlen(*token);
    }
    return 0;
}

/* A header such as `<|im_start|>assistant` names the speaker after its token. */
static enum token_role take_speaker(struct token *token, const char *end)
{
    for (const char *const *name = LIST("assistant", "model"); *name; name++) {
        struct range rest = {token->text.end, end};
        if (!range_starts_with(rest, *name))
            continue;
        rest.start += strlen(*name);
        token->text.end = rest.start + (range_starts_with(rest, "<|end_header_id|>") ||
                                                range_starts_with(rest, "<|im_sep|>")
                                            ? scanner_token_size(rest)
                                            : 0);
        return TOKEN_STARTS_MODEL;
    }
    return TOKEN_STARTS_OTHER;
}

static bool read_token(struct range rest, struct token *token)
{
    size_t size = scanner_token_size(rest) ?: plain_token_size(rest), letters = 0;
    if (!size)
        return false;
    *token = (struct token){.text = {rest.start, rest.start + size}};
    for (size_t i = 0; i < size && letters + 1 < sizeof token->name; i++) {
        if (isalpha((unsigned char)rest.start[i]) || rest.start[i] == '/')
            token->name[letters++] = (char)tolower((unsigned char)rest.start[i]);
    }
    if (is_among(token->name, LIST("endoftext", "filesep", "fileseparator", "fimpad", "return")))
        token->role = TOKEN_ENDS_TEXT;
    else if (is_among(token->name, LIST("/s", "eos", "eot", "eotid", "imend", "end", "endofturn",
                                        "endofturntoken", "endofsentence", "endofresponse")))
        token->role = TOKEN_ENDS_TURN;
    else if (is_among(token->name, LIST("imstart", "start", "startheaderid", "startofturn")))
        token->role = take_speaker(token, rest.end);
    else if (is_among(token->name, LIST("user", "system", "observation")))
        token->role = TOKEN_STARTS_OTHER;
    else if (strcmp(token->name, "assistant") == 0)
        token->role = TOKEN_STARTS_MODEL;
    return true;
}

/* A sentence may speak of a token without quoting it, as in "strip the </s> from it". */
static bool is_mentioned(struct range token, struct range text)
{
    if (token.start - text.start < 2 || text.end - token.end < 2 || token.start[-1] != ' ' ||
        !(isalpha((unsigned char)token.start[-2]) || token.start[-2] == ','))
        return false;
    return *token.end == ' ' ? islower((unsigned char)token.end[1])
                             : *token.end && strchr(".,:;)", *token.end);
}

static bool next_token(struct scanner *scanner, struct token *token)
{
    for (; scanner_find_bracket(scanner); scanner->at++) {
        if (read_token((struct range){scanner->at, scanner->text.end}, token) &&
            !is_mentioned(token->text, scanner->text)) {
            scanner->at = token->text.end;
            return true;
        }
    }
    return false;
}

/* A prompt starts with a header, perhaps after padding and a token that begins the text. */
static const char *find_prompt(struct range text)
{
    text = range_trim(text);
    for (struct token token; read_token(text, &token) && token.role != TOKEN_STARTS_MODEL;) {
        if (token.role == TOKEN_STARTS_OTHER)
            return token.text.start;
        if (strcmp(token.name, "beginofsentence") == 0) /* DeepSeek's system prompt has no header */
            return range_find(text, "<\xef\xbd\x9cUser");
        text.start = token.text.end;
    }
    return NULL;
}

static bool calls_tool(struct range turn)
{
    turn = range_trim(turn);
    for (const char *const *ending = LIST("</tool_call>", "<|call|>", "<|eom_id|>"); *ending; ending++) {
        if (range_size(turn) >= strlen(*ending) &&
            range_is((struct range){turn.end - strlen(*ending), turn.end}, *ending))
            return true;
    }
    return false;
}

static struct range skip_space(struct range text)
{
    while (text.start < text.end && isspace((unsigned char)*text.start))
        text.start++;
    return text;
}

/* gpt-oss writes its reasoning and its answer as messages of one turn, each on a channel of its own. */
static bool ends_only_message(const struct token *token, const char *end, bool is_final)
{
    return !is_final && strcmp(token->name, "end") == 0 &&
           range_starts_with(skip_space((struct range){token->text.end, end}), "<|start|>");
}

struct range turn_of_model(struct range text)
{
    if (!range_find(text, "<"))
        return text;
    const char *prompt = find_prompt(text);
    struct scanner scanner = {.text = text, .at = prompt ?: text.start, .knows_fences = true};
    struct range turn = {scanner.at, text.end};
    const char *first = skip_space(text).start;
    bool is_open = !prompt, is_final = false;
    for (struct token token; next_token(&scanner, &token);) {
        struct range before = {turn.start, token.text.start};
        if (strcmp(token.name, "channel") == 0)
            is_final = range_starts_with((struct range){token.text.end, text.end}, "final");
        if (token.role == TOKEN_STARTS_MODEL && (!is_open || token.text.start == first)) {
            turn = (struct range){token.text.end, text.end};
            is_open = true;
        } else if (token.role == TOKEN_ENDS_TEXT) {
            return is_open ? before : turn;
        } else if (token.role && token.role != TOKEN_STARTS_MODEL && is_open &&
                   !ends_only_message(&token, text.end, is_final)) {
            turn = before;
            if (!prompt && !calls_tool(turn))
                break;
            is_open = false;
        }
        /* A fence or a "#" in one turn says nothing about the next. */
        if (token.role)
            scanner.in_fence = scanner.is_after_fence = false;
        scanner.in_prose = !is_open;
    }
    return turn;
}
