/* Gives each reading of the file to the keys, and says how that went. */
#include "service/accounting/keys_file.h"

#include "common/report.h"
#include "service/runtime/followed.h"
#include "service/runtime/keys.h"

struct keys_file_state keys_file_state;

static struct followed file;
static void (*tell_of_reload)(void);

static bool judge(struct mayfly_error *error)
{
    struct mayfly_error cause;
    return (!file.problem && keys_replace(buffer_bytes(&file.text), &cause)) ||
           mayfly_fail(error, MAYFLY_ERROR_INVALID, "cannot use the keys file %s: %s", file.paths[0],
                       file.problem ?: cause.message);
}

bool keys_file_open(const char *path, struct mayfly_error *error)
{
    file.paths[0] = path;
    followed_open(&file);
    return judge(error);
}

static void reload(struct followed *unused)
{
    (void)unused;
    struct mayfly_error error;
    keys_file_state.is_broken = !judge(&error);
    if (keys_file_state.is_broken) {
        keys_file_state.failures++;
        report("%s; the keys stay as they were", error.message);
        return;
    }
    keys_file_state.reloads++;
    report("reloaded the keys from %s", file.paths[0]);
    if (tell_of_reload)
        tell_of_reload();
}

void keys_file_follow(void (*on_reload)(void))
{
    tell_of_reload = on_reload;
    followed_start(&file, reload);
}

void keys_file_reload(void)
{
    followed_hurry(&file);
}
