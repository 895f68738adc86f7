/* What the library's tests share. They run from the top of the checkout. */
#ifndef TESTS_LIBRARY_SUPPORT_H
#define TESTS_LIBRARY_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <mayfly.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct mayfly_bytes text(const char *string);
void assert_text(struct mayfly_bytes actual, const char *expected);
void assert_contains(const char *actual, const char *part);
void must(bool ok); /* fails the test with test_error's message */
extern _Thread_local struct mayfly_error test_error;

/* Fixtures: a pool of the python image, and an empty folder. The teardown checks that no child is left. */
extern struct mayfly_pool *pool;
extern char folder[];
int setup_pool(void **state);
int teardown_pool(void **state);
const char *in_folder(const char *name); /* valid for the next few calls */
struct mayfly_pool_stats pool_stats(void);

/* A result lasts until the next is made. */
const struct mayfly_result *run_job(struct mayfly_job job);
const struct mayfly_result *run_code(const char *code);
const struct mayfly_result *run_program(const char *name, const char *const *arguments); /* in programs/ */
void assert_status(const struct mayfly_result *result, enum mayfly_status expected);
void assert_prints(const struct mayfly_result *result, const char *expected); /* and succeeded */

struct mayfly_vm *start_sandbox(void);
struct mayfly_event await_event(struct mayfly_vm *vm, enum mayfly_event_type type); /* skips the others */
void send_cell(struct mayfly_vm *vm, const char *code);
const char *await_cell(struct mayfly_vm *vm); /* returns what it printed */
const char *run_cell(struct mayfly_vm *vm, const char *code);
void save(struct mayfly_vm *vm, const char *path);
struct mayfly_vm *restore(const char *path);

size_t list_children(int *pids, size_t capacity); /* zombies too */
unsigned count_names(const char *directory);

#endif
