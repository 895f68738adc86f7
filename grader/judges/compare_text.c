/* Compares output with what is expected. Decimals are compared as digits, since a double blurs long ones. */
#include "grader/judges/compare.h"

#include "common/buffer.h"
#include "common/hash.h"
#include "common/report.h"
#include "grader/answers/range.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct range trimmed(struct mayfly_bytes bytes, bool both_ends)
{
    struct range whole = range_of(bytes), inner = range_trim(whole);
    return both_ends || !range_size(inner) ? inner : (struct range){whole.start, inner.end};
}

/* A line end counts as a token. The token is empty at the end of the text. */
static struct range take_token(struct range *rest)
{
    while (rest->start < rest->end && *rest->start != '\n' && isspace((unsigned char)*rest->start))
        rest->start++;
    const char *start = rest->start;
    if (start < rest->end && *start == '\n')
        return (struct range){start, ++rest->start};
    while (rest->start < rest->end && !isspace((unsigned char)*rest->start))
        rest->start++;
    return (struct range){start, rest->start};
}

/* The value is 0.DIGITS x 10^exponent. The digits have no zero at either end, but may hold the point. */
struct decimal {
    bool negative, is_integer;
    struct range digits;
    int64_t exponent;
};

static bool take_sign(struct range *rest)
{
    return rest->start < rest->end && (*rest->start == '-' || *rest->start == '+') && *rest->start++ == '-';
}

static size_t take_digits(struct range *rest)
{
    const char *start = rest->start;
    while (rest->start < rest->end && isdigit((unsigned char)*rest->start))
        rest->start++;
    return rest->start - start;
}

static bool parse_exponent(struct range rest, int64_t *exponent)
{
    if (*rest.start != 'e' && *rest.start != 'E')
        return false;
    rest.start++;
    bool negative = take_sign(&rest);
    const char *digit = rest.start;
    size_t count = take_digits(&rest);
    if (!count || count > 9 || range_size(rest))
        return false;
    for (; digit < rest.end; digit++)
        *exponent = *exponent * 10 + (negative ? '0' - *digit : *digit - '0');
    return true;
}

static bool parse_decimal(struct range rest, struct decimal *number)
{
    *number = (struct decimal){.negative = take_sign(&rest)};
    struct range digits = rest;
    size_t whole = take_digits(&rest), fraction = 0;
    number->is_integer = !range_size(rest);
    if (range_size(rest) && *rest.start == '.') {
        rest.start++;
        fraction = take_digits(&rest);
    }
    digits.end = rest.start;
    if (whole + fraction == 0 || (range_size(rest) && !parse_exponent(rest, &number->exponent)))
        return false;
    number->exponent += whole;
    for (; range_size(digits) && (*digits.start == '0' || *digits.start == '.'); digits.start++)
        number->exponent -= *digits.start == '0';
    while (range_size(digits) && (digits.end[-1] == '0' || digits.end[-1] == '.'))
        digits.end--;
    number->digits = digits;
    return true;
}

static bool same_decimal(const struct decimal *first, const struct decimal *second)
{
    struct range left = first->digits, right = second->digits;
    if (!range_size(left) || !range_size(right))
        return range_size(left) == range_size(right);
    if (first->negative != second->negative || first->exponent != second->exponent)
        return false;
    while (range_size(left) && range_size(right)) {
        left.start += *left.start == '.';
        right.start += *right.start == '.';
        if (*left.start++ != *right.start++)
            return false;
    }
    return range_size(left) == range_size(right);
}

static long double value_of(struct range token)
{
    char *copy = allocated(strndup(token.start, range_size(token)));
    long double value = strtold(copy, NULL);
    free(copy);
    return value;
}

static bool same_letters(struct range first, struct range second)
{
    if (range_size(first) != range_size(second))
        return false;
    while (range_size(first) &&
           tolower((unsigned char)*first.start) == tolower((unsigned char)*second.start)) {
        first.start++;
        second.start++;
    }
    return !range_size(first);
}

static bool same_token(struct range expected, struct range actual, const struct comparison *how)
{
    if (range_equals(expected, actual) || (how->any_case && same_letters(expected, actual)))
        return true;
    struct decimal wanted, given;
    if (!parse_decimal(expected, &wanted) || !parse_decimal(actual, &given))
        return false;
    if (wanted.is_integer && given.is_integer) /* 011 may be a string of bits, and then it is not 11 */
        return how->any_lines && same_decimal(&wanted, &given);
    if (same_decimal(&wanted, &given))
        return true;
    if (how->tolerance == 0 || (wanted.is_integer && wanted.exponent > 18))
        return false;
    long double value = value_of(expected);
    if (how->absolute && !wanted.is_integer) /* CodeContests' judge subtracts doubles */
        return fabs((double)value_of(actual) - (double)value) < how->tolerance;
    /* An integer gets no relative slack, or adding ".0" would make a wrong one right. */
    long double scale = !wanted.is_integer && fabsl(value) > 1 ? fabsl(value) : 1;
    return isfinite(value) && fabsl(value_of(actual) - value) <= how->tolerance * scale * (1 + 1e-9L);
}

static struct range take_word(struct range *rest, bool *starts_line)
{
    struct range token;
    while (token = take_token(rest), range_size(token) && *token.start == '\n')
        *starts_line = true;
    return token;
}

/* ---- APPS's fallbacks ---- */

/* Compares texts that have one number on each line, as numpy.allclose would. */
static bool all_close(struct range expected, struct range actual)
{
    for (bool first = true;; first = false) {
        bool wanted_alone = first, given_alone = first;
        struct range wanted = take_word(&expected, &wanted_alone), given = take_word(&actual, &given_alone);
        if (!range_size(wanted) || !range_size(given))
            return range_size(wanted) == range_size(given);
        struct decimal ignored;
        if (!wanted_alone || !given_alone || !parse_decimal(wanted, &ignored) ||
            !parse_decimal(given, &ignored))
            return false;
        long double value = value_of(wanted);
        if (!isfinite(value) || !(fabsl(value_of(given) - value) <= 1e-8L + 1e-5L * fabsl(value)))
            return false;
    }
}

static int order_hashes(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(uint64_t));
}

/* Returns a hash of the hashes in `list` that ignores their order and repeats, and empties the list. */
static uint64_t hash_set(struct buffer *list)
{
    uint64_t *hashes = (uint64_t *)list->data, hash = 0;
    size_t count = list->size / sizeof *hashes;
    if (count)
        qsort(hashes, count, sizeof *hashes, order_hashes);
    for (size_t i = 0; i < count; i++) {
        if (!i || hashes[i] != hashes[i - 1])
            hash = hash64(&hashes[i], sizeof *hashes, hash);
    }
    buffer_truncate(list, 0);
    return hash;
}

/* Hashes a text as a set of lines, each a set of tokens. If `rounded`, fails on a token that is no number. */
static bool hash_unordered(struct range text, bool rounded, uint64_t *result)
{
    struct buffer lines = {0}, tokens = {0};
    bool valid = true;
    for (bool more = true; valid && more;) {
        bool starts_line = false;
        struct range token = take_word(&text, &starts_line);
        more = range_size(token) > 0;
        if ((starts_line || !more) && tokens.size) {
            uint64_t line = hash_set(&tokens);
            buffer_append(&lines, &line, sizeof line);
        }
        uint64_t hash = hash64(token.start, range_size(token), 0);
        if (rounded && more) {
            struct decimal ignored;
            valid = parse_decimal(token, &ignored);
            double value = (double)(rintl(value_of(token) * 1000) / 1000) + 0.0; /* turns -0 into 0 */
            hash = hash64(&value, sizeof value, 0);
        }
        buffer_append(&tokens, &hash, sizeof hash);
    }
    *result = hash_set(&lines);
    buffer_free(&lines);
    buffer_free(&tokens);
    return valid;
}

static bool same_unordered(struct range expected, struct range actual, bool rounded)
{
    uint64_t wanted, given;
    return hash_unordered(expected, rounded, &wanted) && hash_unordered(actual, rounded, &given) &&
           wanted == given;
}

static struct range take_compared(struct range *rest, const struct comparison *how)
{
    bool starts_line;
    return how->any_lines ? take_word(rest, &starts_line) : take_token(rest);
}

static bool same_tokens(struct range expected, struct range actual, const struct comparison *how)
{
    while (range_size(expected) || range_size(actual)) {
        if (!same_token(take_compared(&expected, how), take_compared(&actual, how), how))
            return false;
    }
    return true;
}

bool compare_text(struct mayfly_bytes expected, struct mayfly_bytes actual, const struct comparison *how)
{
    struct range wanted = trimmed(expected, how->trim_start), given = trimmed(actual, how->trim_start);
    if (range_equals(wanted, given) || same_tokens(wanted, given, how))
        return true;
    return how->loose && (all_close(wanted, given) || same_unordered(wanted, given, false) ||
                          same_unordered(wanted, given, true));
}
