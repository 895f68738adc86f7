/*
 * The file is read again every second, by its path. That follows a symbolic link that has been swapped, as
 * Kubernetes does for a mounted Secret, and needs nothing of the file system. A change counts once two
 * readings agree, so a file that is caught half written is not taken for the whole.
 */
#include "service/accounting/keys_file.h"

#include "common/files.h"
#include "common/report.h"
#include "service/runtime/fiber.h"
#include "service/runtime/keys.h"
#include "service/runtime/token.h"
#include "service/runtime/work.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define POLL_S 1

enum {
    FILE_BYTES_MAX = 1 << 20
};

struct reading {
    struct buffer text;
    const char *problem;        /* or NULL */
    char hash[SHA256_HEX_SIZE]; /* of the one or the other */
};

struct keys_file_state keys_file_state;

static const char *path;
static char judged_hash[SHA256_HEX_SIZE];
static void (*tell_of_reload)(void);
static struct fiber *volatile follower; /* is still asleep at exit, which is no leak */
static bool is_asked;

static void read_file(void *argument)
{
    struct reading *reading = argument;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        reading->problem = "it must be a regular file, so that it can be read again";
    else if (exists && status.st_size > FILE_BYTES_MAX)
        reading->problem = "it is larger than 1 MiB";
    else if (!exists || !files_read_whole(&reading->text, path))
        reading->problem = strerror(errno);
    sha256_hex(reading->problem ? bytes_of_string(reading->problem) : buffer_bytes(&reading->text),
               reading->hash);
}

static void reading_free(struct reading *reading)
{
    buffer_free(&reading->text);
}

static bool judge(const struct reading *reading, struct mayfly_error *error)
{
    struct mayfly_error cause;
    memcpy(judged_hash, reading->hash, sizeof judged_hash);
    return (!reading->problem && keys_replace(buffer_bytes(&reading->text), &cause)) ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot use the keys file %s: %s", path,
                       reading->problem ?: cause.message);
}

bool keys_file_open(const char *given_path, struct mayfly_error *error)
{
    SCOPED(reading_free) struct reading reading = {0};
    path = given_path;
    read_file(&reading);
    return judge(&reading, error);
}

static void reload(const struct reading *reading)
{
    struct mayfly_error error;
    keys_file_state.is_broken = !judge(reading, &error);
    if (keys_file_state.is_broken) {
        keys_file_state.failures++;
        report("%s; the keys stay as they were", error.message);
        return;
    }
    keys_file_state.reloads++;
    report("reloaded the keys from %s", path);
    if (tell_of_reload)
        tell_of_reload();
}

static void follow(void *unused)
{
    (void)unused;
    for (char last_hash[SHA256_HEX_SIZE] = "";;) {
        for (double next_s = clock_now_s() + POLL_S; !is_asked && fiber_sleep(next_s);)
            continue;
        bool was_asked = is_asked;
        is_asked = false;
        SCOPED(reading_free) struct reading reading = {0};
        work_run(read_file, &reading);
        if (was_asked || (strcmp(reading.hash, judged_hash) != 0 && strcmp(reading.hash, last_hash) == 0))
            reload(&reading);
        memcpy(last_hash, reading.hash, sizeof last_hash);
    }
}

void keys_file_follow(void (*on_reload)(void))
{
    tell_of_reload = on_reload;
    follower = allocated(fiber_start(follow, NULL));
}

void keys_file_reload(void)
{
    is_asked = true;
    fiber_wake(follower);
}
