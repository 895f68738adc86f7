/* The few string functions that the kernel and the compiler need. */
#include "lib/kernel.h"

void *memcpy(void *restrict dest, const void *restrict src, size_t n)
{
    void *to = dest;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(src), "+c"(n) : : "memory");
    return dest;
}

void *memmove(void *dest, const void *src, size_t n)
{
    if ((uintptr_t)dest - (uintptr_t)src >= n) {
        void *to = dest;
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(src), "+c"(n) : : "memory");
        return dest;
    }
    while (n--)
        ((char *)dest)[n] = ((const char *)src)[n];
    return dest;
}

void *memset(void *s, int c, size_t n)
{
    void *to = s;
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(n) : "a"(c) : "memory");
    return s;
}

int memcmp(const void *s1, const void *s2, size_t n)
{
    for (const unsigned char *a = s1, *b = s2; n; a++, b++, n--)
        if (*a != *b)
            return *a - *b;
    return 0;
}

void *memchr(const void *s, int c, size_t n)
{
    for (const unsigned char *byte = s; n; byte++, n--)
        if (*byte == (unsigned char)c)
            return (void *)byte;
    return NULL;
}

size_t strnlen(const char *string, size_t maxlen)
{
    size_t length = 0;
    while (length < maxlen && string[length])
        length++;
    return length;
}

size_t strlen(const char *s)
{
    const char *end = s;
    while (*end)
        end++;
    return end - s;
}

int strncmp(const char *s1, const char *s2, size_t n)
{
    for (; n; s1++, s2++, n--)
        if (*s1 != *s2 || !*s1)
            return (unsigned char)*s1 - (unsigned char)*s2;
    return 0;
}

int strcmp(const char *s1, const char *s2)
{
    for (; *s1 == *s2 && *s1; s1++)
        s2++;
    return (unsigned char)*s1 - (unsigned char)*s2;
}

char *strchr(const char *s, int c)
{
    return memchr(s, c, strlen(s) + 1);
}

char *strrchr(const char *s, int c)
{
    for (size_t index = strlen(s) + 1; index--;)
        if (s[index] == (char)c)
            return (char *)s + index;
    return NULL;
}
