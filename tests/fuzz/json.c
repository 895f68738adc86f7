/*
 * Whatever json_parse accepts is written as JSON that reads back the same, and any bytes make a valid string.
 */
#include "common/json.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void check_round_trip(yyjson_val *value, unsigned flags)
{
    struct mayfly_error error;
    struct buffer first = {0}, second = {0};
    json_write_value(&first, value, flags);
    yyjson_doc *again = json_parse(buffer_bytes(&first), &error);
    require(again && utf8_is_valid(buffer_bytes(&first)));
    json_write_value(&second, yyjson_doc_get_root(again), flags);
    require(bytes_equal_string(buffer_bytes(&first), second.data));
    yyjson_doc_free(again);
    buffer_free(&first);
    buffer_free(&second);
}

static void check_as_string(struct mayfly_bytes bytes)
{
    struct mayfly_error error;
    struct buffer written = {0};
    bool exact = json_write_string(&written, bytes, bytes.size % 2 ? JSON_ASCII : 0);
    yyjson_doc *document = json_parse(buffer_bytes(&written), &error);
    require(document && exact == utf8_is_valid(bytes));
    require(exact == yyjson_equals_strn(yyjson_doc_get_root(document), bytes.data, bytes.size));
    yyjson_doc_free(document);
    buffer_free(&written);
}

static void check_base64(struct mayfly_bytes bytes)
{
    struct buffer encoded = {0}, decoded = {0};
    base64_decode(&decoded, bytes);
    buffer_truncate(&decoded, 0);
    base64_encode(&encoded, bytes);
    require(base64_decode(&decoded, buffer_bytes(&encoded)) && decoded.size == bytes.size);
    require(memcmp(decoded.data, bytes.data, bytes.size) == 0);
    buffer_free(&encoded);
    buffer_free(&decoded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct mayfly_bytes bytes = {data, size};
    struct mayfly_error error;
    yyjson_doc *document = json_parse(bytes, &error);
    if (document) {
        check_round_trip(yyjson_doc_get_root(document), 0);
        check_round_trip(yyjson_doc_get_root(document), JSON_ASCII);
    }
    yyjson_doc_free(document);
    check_as_string(bytes);
    check_base64(bytes);
    return 0;
}
