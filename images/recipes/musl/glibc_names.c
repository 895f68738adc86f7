/*
 * gcc's profiling library, libgcov, was compiled for the machine's glibc, and calls some functions by names
 * that musl lacks. These stand in for them. gcc.specs links them only into programs that write a profile.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* glibc 2.38 and later give strtol this name. */
long __isoc23_strtol(const char *text, char **end, int base)
{
    return strtol(text, end, base);
}

/* The rest are called where libgcov was compiled with _FORTIFY_SOURCE. `room` is the size of the target. */
static void check_room(size_t needed, size_t room)
{
    if (needed > room)
        abort();
}

int __vfprintf_chk(FILE *file, int flag, const char *pattern, va_list arguments)
{
    return vfprintf(file, pattern, arguments);
}

int __fprintf_chk(FILE *file, int flag, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    int length = vfprintf(file, pattern, arguments);
    va_end(arguments);
    return length;
}

int __sprintf_chk(char *to, int flag, size_t room, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    int length = vsprintf(to, pattern, arguments);
    va_end(arguments);
    check_room((size_t)length + 1, room);
    return length;
}

size_t __fread_chk(void *to, size_t room, size_t size, size_t count, FILE *file)
{
    check_room(size * count, room);
    return fread(to, size, count, file);
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room)
{
    check_room(size, room);
    return memcpy(to, from, size);
}

void *__memset_chk(void *to, int byte, size_t size, size_t room)
{
    check_room(size, room);
    return memset(to, byte, size);
}

char *__strcpy_chk(char *to, const char *from, size_t room)
{
    return __memcpy_chk(to, from, strlen(from) + 1, room);
}

char *__strcat_chk(char *to, const char *from, size_t room)
{
    check_room(strlen(to) + strlen(from) + 1, room);
    return strcat(to, from);
}
