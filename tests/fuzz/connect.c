/* Fuzzes the reader of Connect's frames: writing again what it read must give the same bytes. */
#include "frontends/http/envelope.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct mayfly_bytes body = {data, size}, message;
    size_t offset = 0;
    while (!envelope_take(&body, &message)) {
        uint8_t header[ENVELOPE_HEADER_BYTES];
        envelope_header(header, 0, message.size);
        assert(memcmp(header, data + offset, sizeof header) == 0);
        offset += sizeof header;
        assert(message.data == data + offset && message.size <= size - offset);
        offset += message.size;
    }
    assert(body.data == data + offset && body.size == size - offset);
    return 0;
}
