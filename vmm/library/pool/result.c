/* A job's result, and the rules that give it its status. */
#include "result.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK_OVERHEAD 64 /* malloc's, and the arrays' */

bool result_start(struct mayfly_result *result)
{
    const struct mayfly_bytes empty = {"", 0};
    *result = (struct mayfly_result){.output = empty,
                                     .error_output = empty,
                                     .exception = {empty, empty, empty},
                                     .storage = calloc(1, sizeof(struct result_storage))};
    return result->storage;
}

void mayfly_result_free(struct mayfly_result *result)
{
    struct result_storage *storage = result->storage;
    if (!storage)
        return;
    void *block;
    for (struct mayfly_bytes rest = buffer_bytes(&storage->blocks); bytes_take(&rest, &block, sizeof block);)
        free(block);
    buffer_free(&storage->output);
    buffer_free(&storage->error_output);
    buffer_free(&storage->messages);
    buffer_free(&storage->files);
    buffer_free(&storage->blocks);
    free(storage);
    *result = (struct mayfly_result){0};
}

bool result_add_output(struct mayfly_result *result, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    struct result_storage *storage = result->storage;
    struct buffer *kept = stream == MAYFLY_STDOUT ? &storage->output : &storage->error_output;
    if (!buffer_append(kept, bytes.data, bytes.size))
        return false;
    *(stream == MAYFLY_STDOUT ? &result->output : &result->error_output) = buffer_bytes(kept);
    return true;
}

static void *allocate(struct result_storage *storage, size_t size)
{
    void *block = malloc(size);
    if (block && buffer_append(&storage->blocks, &block, sizeof block))
        return block;
    free(block);
    return NULL;
}

static struct mayfly_bytes copy_to(char **room, struct mayfly_bytes bytes)
{
    char *copy = memcpy(*room, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    *room += bytes.size + 1;
    return (struct mayfly_bytes){copy, bytes.size};
}

bool result_add_message(struct mayfly_result *result, const struct mayfly_message *message)
{
    struct result_storage *storage = result->storage;
    if (!message->count)
        return true;
    size_t size = message->count * (sizeof(struct mayfly_bytes) + 1);
    for (size_t i = 0; i < message->count; i++)
        size += message->fields[i].size;
    struct mayfly_bytes *fields = allocate(storage, size);
    if (!fields)
        return false;
    storage->message_bytes += size + BLOCK_OVERHEAD;
    char *room = (char *)(fields + message->count);
    for (size_t i = 0; i < message->count; i++)
        fields[i] = copy_to(&room, message->fields[i]);

    if (message->count == 4 && mayfly_message_is(message, "exception")) {
        result->exception.name = fields[1];
        result->exception.value = fields[2];
        result->exception.traceback = fields[3];
        return true;
    }
    struct mayfly_message copy = {fields, message->count};
    if (!buffer_append(&storage->messages, &copy, sizeof copy))
        return false;
    result->messages = (struct mayfly_message *)storage->messages.data;
    result->message_count++;
    return true;
}

bool result_add_file(struct mayfly_result *result, struct mayfly_file file)
{
    struct result_storage *storage = result->storage;
    char *room = allocate(storage, strlen(file.path) + file.content.size + 2);
    if (!room)
        return false;
    file.path = copy_to(&room, bytes_of_string(file.path)).data;
    file.content = copy_to(&room, file.content);
    if (!buffer_append(&storage->files, &file, sizeof file))
        return false;
    result->files = (struct mayfly_file *)storage->files.data;
    result->file_count++;
    return true;
}

static bool is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
           signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

enum mayfly_status mayfly_exit_status(const struct mayfly_event *exit, struct mayfly_bytes exception_name)
{
    if (!exit->signal && !exit->exit_code)
        return MAYFLY_OK;
    /* A full file system raises OSError. Any other exception shows that the program had got past that. */
    bool has_other_cause =
        !exit->signal && exception_name.size && !bytes_equal_string(exception_name, "OSError");
    if ((exit->out_of_memory && !has_other_cause) || bytes_equal_string(exception_name, "MemoryError"))
        return MAYFLY_MEMORY_LIMIT;
    return is_crash(exit->signal) ? MAYFLY_CRASHED : MAYFLY_ERROR;
}

void mayfly_result_take_end(struct mayfly_result *result, const struct mayfly_event *event)
{
    static const int exit_codes[] = {
        [MAYFLY_ERROR] = 1,          [MAYFLY_TIMEOUT] = 124, [MAYFLY_MEMORY_LIMIT] = 137,
        [MAYFLY_OUTPUT_LIMIT] = 137, [MAYFLY_CRASHED] = 139, [MAYFLY_INTERNAL_ERROR] = 125,
    };
    bool exited = event->type == MAYFLY_EVENT_EXITED;
    if (!exited)
        result->usage = event->usage;
    if (!exited && event->status == MAYFLY_OK)
        return;
    result->status = exited ? mayfly_exit_status(event, result->exception.name) : event->status;
    result->exit_code = exit_codes[result->status];
    if (result->storage)
        ((struct result_storage *)result->storage)->signal = exited ? event->signal : 0;
    snprintf(result->detail, sizeof result->detail, "%s", exited ? "" : event->detail);
    if (exited && result->status == MAYFLY_ERROR)
        result->exit_code = event->signal ? 128 + event->signal : event->exit_code;
    if (exited && result->status == MAYFLY_CRASHED)
        snprintf(result->detail, sizeof result->detail, "the program was killed by SIG%s",
                 sigabbrev_np(event->signal));
}

int mayfly_result_signal(const struct mayfly_result *result)
{
    const struct result_storage *storage = result->storage;
    return storage ? storage->signal : 0;
}

const char *mayfly_status_name(enum mayfly_status status)
{
    static const char *const names[] = {
        [MAYFLY_OK] = "ok",
        [MAYFLY_ERROR] = "error",
        [MAYFLY_TIMEOUT] = "timeout",
        [MAYFLY_MEMORY_LIMIT] = "memory_limit",
        [MAYFLY_OUTPUT_LIMIT] = "output_limit",
        [MAYFLY_CRASHED] = "crashed",
        [MAYFLY_INTERNAL_ERROR] = "internal_error",
    };
    return names[status <= MAYFLY_INTERNAL_ERROR ? status : MAYFLY_INTERNAL_ERROR];
}
