/*
 * Makes file requests of one sandbox and prints the answers. Each request is three arguments: an operation,
 * which acts as root if it starts with "root-"; a path; and the content, the new path, or the most to read.
 */
#include <mayfly.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROOT_PREFIX "root-"

static const char *const names[] = {"", "write", "read", "stat", "list", "mkdir", "move", "remove"};

static struct mayfly_file_request parse(char **arguments)
{
    struct mayfly_file_request request = {
        .as_root = !strncmp(arguments[0], ROOT_PREFIX, strlen(ROOT_PREFIX)),
        .file.path = arguments[1],
    };

    for (int operation = MAYFLY_FILE_WRITE; operation <= MAYFLY_FILE_REMOVE; operation++) {
        if (!strcmp(arguments[0] + (request.as_root ? strlen(ROOT_PREFIX) : 0), names[operation]))
            request.operation = operation;
    }
    if (request.operation == MAYFLY_FILE_WRITE)
        request.file.content = (struct mayfly_bytes){arguments[2], strlen(arguments[2])};
    else if (request.operation == MAYFLY_FILE_MOVE)
        request.new_path = arguments[2];
    else
        request.max_bytes = strtoull(arguments[2], NULL, 10);
    return request;
}

static void print_answer(const struct mayfly_event *event)
{
    printf("%s", event->error_number ? strerrorname_np(event->error_number) : "ok");
    if (event->bytes.size)
        printf(" %.*s", (int)event->bytes.size, (const char *)event->bytes.data);
    for (const struct mayfly_file_entry *entry = event->entries; entry < event->entries + event->entry_count;
         entry++)
        printf(" %s:%o:%u:%s", entry->name, entry->mode, entry->user_id, entry->target);
    printf("\n");
}

int main(int argc, char **argv)
{
    struct mayfly_error error;
    struct mayfly_pool *pool = mayfly_pool_open(&(struct mayfly_pool_options){0}, &error);
    struct mayfly_vm *vm =
        pool ? mayfly_vm_acquire(pool, &(struct mayfly_limits){0}, MAYFLY_UNTIL_RELEASE, &error) : NULL;

    if (!vm) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    for (int i = 1; i + 2 < argc; i += 3) {
        struct mayfly_file_request request = parse(argv + i);
        struct mayfly_event event;

        mayfly_vm_file(vm, &request);
        if (!mayfly_vm_next_event(vm, &event, -1) || event.type != MAYFLY_EVENT_FILE) {
            fprintf(stderr, "no answer to %s %s\n", argv[i], argv[i + 1]);
            return 1;
        }
        print_answer(&event);
    }
    mayfly_vm_release(vm);
    mayfly_pool_close(pool);
    return 0;
}
