/*
 * Lets what was built with a new glibc run on glibc 2.34.
 *
 * A program needs the glibc release that introduced the newest function it calls. These are the later
 * functions that Mayfly or its static libraries call, made from older ones. They are hidden, so they bind
 * only those calls, and never the calls of a program that uses libmayfly. platform-tag names any that is
 * missing.
 */
#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

/* Starts the definition of a hidden function, whatever glibc's headers have declared under its name. */
#define STAND_IN(type, name, ...)                                                                            \
    __attribute__((visibility("hidden"))) type stand_in_##name(__VA_ARGS__) __asm__(#name);                  \
    type stand_in_##name(__VA_ARGS__)

/* From glibc 2.38, the headers rename these to versions that also read binary numbers such as 0b101. */
long older_strtol(const char *text, char **end, int base) __asm__("strtol");
unsigned long older_strtoul(const char *text, char **end, int base) __asm__("strtoul");
int older_vsscanf(const char *text, const char *pattern, va_list arguments) __asm__("__isoc99_vsscanf");

STAND_IN(long, __isoc23_strtol, const char *text, char **end, int base)
{
    return older_strtol(text, end, base);
}

STAND_IN(long long, __isoc23_strtoll, const char *text, char **end, int base)
{
    return older_strtol(text, end, base);
}

STAND_IN(unsigned long, __isoc23_strtoul, const char *text, char **end, int base)
{
    return older_strtoul(text, end, base);
}

STAND_IN(unsigned long long, __isoc23_strtoull, const char *text, char **end, int base)
{
    return older_strtoul(text, end, base);
}

STAND_IN(int, __isoc23_sscanf, const char *text, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    int count = older_vsscanf(text, pattern, arguments);
    va_end(arguments);
    return count;
}

/* libevent calls the rest wherever glibc has them: arc4random from 2.36, and strlcpy from 2.38. */
STAND_IN(void, arc4random_buf, void *buffer, size_t size)
{
    for (size_t filled = 0; filled < size;) {
        ssize_t count = getrandom((char *)buffer + filled, size - filled, 0);
        if (count >= 0)
            filled += count;
        else if (errno != EINTR)
            abort(); /* The caller cannot be told, and must not go on with guessable bytes. */
    }
}

STAND_IN(uint32_t, arc4random, void)
{
    uint32_t number;
    stand_in_arc4random_buf(&number, sizeof number);
    return number;
}

STAND_IN(size_t, strlcpy, char *to, const char *from, size_t size)
{
    size_t length = strlen(from);
    if (size > 0)
        *(char *)mempcpy(to, from, length < size ? length : size - 1) = '\0';
    return length;
}

/* strlcpy's name under _FORTIFY_SOURCE, which Ubuntu turns on. `room` is the real size of the target. */
STAND_IN(size_t, __strlcpy_chk, char *to, const char *from, size_t size, size_t room)
{
    if (size > room)
        abort();
    return stand_in_strlcpy(to, from, size);
}
