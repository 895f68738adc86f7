/*
 * Takes the token before any of the answer's code runs, and gives it back only if the test's `main` ends with
 * 0. It is linked with --wrap=main. The names in capitals are replaced by random ones, so that the answer
 * cannot use them. It makes its own system calls, since an answer may well define a `read` or a `write`.
 */
#include <asm/unistd.h>

#define WRITE_NEW_FILE 01101

typedef int main_function(int, char **, char **);
_Noreturn void exit(int);
_Noreturn void abort(void);

#ifdef TEST_MAIN
extern main_function *const TEST_MAIN;
#else
main_function __real_main;
#define TEST_MAIN __real_main
#endif

static char token[64], **arguments;
static long token_size, process, argument_count, has_started;

static long call(long number, long first, long second, long third)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
    return number;
}

static void say(const char *text)
{
    long size = 0;
    while (text[size])
        size++;
    call(__NR_write, 2, (long)text, size);
}

static void take_token(int count, char **words)
{
    long file = call(__NR_open, (long)"/tmp/mayfly-test/token", 0, 0);
    token_size = call(__NR_read, file, (long)token, sizeof token);
    call(__NR_close, file, 0, 0);
    call(__NR_unlink, (long)"/tmp/mayfly-test/token", 0, 0);
    process = call(__NR_getpid, 0, 0, 0);
    argument_count = count;
    arguments = words;
}

__attribute__((used, section(".preinit_array"))) static void (*const first)(int, char **) = take_token;

_Noreturn int TEST_FAIL(const char *assertion)
{
    say("\nAssertion failed: ");
    say(assertion);
    say("\n");
    abort();
}

_Noreturn void TEST_EXIT(int status)
{
    if (status != 0) {
        say("\nAssertion failed: the test ended with a status other than 0\n");
    } else if (process == call(__NR_getpid, 0, 0, 0)) {
        long file = call(__NR_open, (long)"/tmp/mayfly-test/passed", WRITE_NEW_FILE, 0600);
        call(__NR_write, file, (long)token, token_size);
    }
    exit(status != 0);
}

int __wrap_main(int count, char **words, char **variables)
{
    (void)count, (void)words; /* the answer could call this with others */
    if (has_started++)
        abort();
    TEST_EXIT(TEST_MAIN(argument_count, arguments, variables));
}
