/* Diagnostics on stderr. They may quote a guest or a file name, so nothing in them can drive the terminal. */
#include "common/encoding.h"
#include "common/options.h"

#include <unistd.h>

void report(const char *format, ...)
{
    struct text message = {0}, line = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);

    text_append_string(&line, "mayfly: ");
    for (size_t at = 0; at < message.size;) {
        uint32_t character;
        size_t length = utf8_decode((unsigned char *)message.data + at, message.size - at, false, &character);
        bool control = (character < ' ' && character != '\n') || (character >= 0x7f && character < 0xa0);
        if (control || character == UTF8_INVALID) {
            for (size_t i = 0; i < length; i++)
                text_printf(&line, "\\x%02x", (unsigned char)message.data[at + i]);
        } else {
            text_append(&line, message.data + at, length);
        }
        at += length;
    }
    text_append_byte(&line, '\n');
    bytes_write(STDERR_FILENO, text_bytes(&line));
    text_free(&message);
    text_free(&line);
}

int report_error(const struct mayfly_error *error)
{
    report("%s", error->message);
    bool users = error->kind == MAYFLY_ERROR_INVALID || error->kind == MAYFLY_ERROR_NOT_FOUND;
    return users ? EXIT_USAGE : EXIT_INTERNAL;
}
