/* Calls functions by the names that glibc gives them, as gcc's profiling library does on some machines. */
#include <stdio.h>

long glibc_strtol(const char *text, char **end, int base) __asm__("__isoc23_strtol");
int glibc_sprintf(char *to, int flag, size_t room, const char *pattern, ...) __asm__("__sprintf_chk");
int glibc_fprintf(FILE *file, int flag, const char *pattern, ...) __asm__("__fprintf_chk");
char *glibc_strcpy(char *to, const char *from, size_t room) __asm__("__strcpy_chk");
char *glibc_strcat(char *to, const char *from, size_t room) __asm__("__strcat_chk");

int main(void)
{
    char number[4], line[9];
    glibc_sprintf(number, 1, sizeof number, " %ld", glibc_strtol("2a", NULL, 16));
    glibc_strcpy(line, "count", sizeof line);
    glibc_strcat(line, number, sizeof line);
    return glibc_fprintf(stdout, 1, "%s of %d\n", line, 7) < 0;
}
