/* Diagnostics on stderr. They may quote a guest or a file name, so nothing in them can drive the terminal. */
#include "common/report.h"

#include "common/encoding.h"
#include "common/files.h"

#include <stdio.h>
#include <unistd.h>

void report(const char *format, ...)
{
    struct buffer message = {0}, line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);

    buffer_append_string(&line, "mayfly: ");
    for (size_t at = 0; at < message.size;) {
        uint32_t character;
        size_t length = utf8_decode((unsigned char *)message.data + at, message.size - at, false, &character);
        bool control = (character < ' ' && character != '\n') || (character >= 0x7f && character < 0xa0);
        if (control || character == UTF8_INVALID) {
            for (size_t i = 0; i < length; i++)
                buffer_printf(&line, "\\x%02x", (unsigned char)message.data[at + i]);
        } else {
            buffer_append(&line, message.data + at, length);
        }
        at += length;
    }
    buffer_append_byte(&line, '\n');
    files_write_all(STDERR_FILENO, buffer_bytes(&line));
    buffer_free(&message);
    buffer_free(&line);
}

int report_error(const struct mayfly_error *error)
{
    report("%s", error->message);
    bool users = error->kind == MAYFLY_ERROR_INVALID || error->kind == MAYFLY_ERROR_NOT_FOUND;
    return users ? EXIT_USAGE : EXIT_INTERNAL;
}

void report_exhausted(void)
{
    fputs("mayfly: the host is out of memory\n", stderr);
    _exit(EXIT_INTERNAL);
}

void *allocated(void *memory)
{
    if (!memory)
        report_exhausted();
    return memory;
}
