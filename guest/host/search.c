/* The search of PATH, which follows execvp's rules. Doing it here saves a trip to the host for each folder.
 */
#include "host/search.h"

#include "fs/calls.h"
#include "task/process.h"

#include <linux/limits.h>
#include <unistd.h>

/* execve gives ENOENT for a missing interpreter too, which would mislead the user. */
static long execute(const char *path, char *const *arguments, char *const *environment)
{
    long error = sys_access(path, F_OK);
    if (error)
        return error;
    error = sys_execve(path, arguments, environment);
    return error == -ENOENT ? -ELIBACC : error;
}

static const char *find_path_variable(char *const *environment)
{
    for (; *environment; environment++)
        if (!strncmp(*environment, "PATH=", strlen("PATH=")))
            return *environment + strlen("PATH=");
    return NULL;
}

long search_and_execute(const char *name, char *const *arguments, char *const *environment)
{
    if (strchr(name, '/'))
        return execute(name, arguments, environment);

    long result = -ENOENT;
    for (const char *folder = find_path_variable(environment); folder;) {
        const char *colon = strchr(folder, ':');
        int length = colon ? colon - folder : (long)strlen(folder);
        char path[PATH_MAX + 1]; /* one byte more, so that a path that was cut short is still too long */
        format(path, sizeof path, "%.*s%s%s", length, folder, length ? "/" : "", name);
        folder = colon ? colon + 1 : NULL;

        /* A folder that cannot be searched is passed over. So is a file that may not be run, until the end.
         */
        long error = sys_access(path, F_OK) ? -ENOENT : execute(path, arguments, environment);
        if (error == -EACCES)
            result = error;
        else if (error != -ENOENT)
            return error;
    }
    return result;
}
