/*
 * Finds the installation and the user's folders, once. The installation is found from the file that holds
 * this code, be it a program or the shared library, so it can be moved.
 */
#include "places.h"
#include "mayfly.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_once_t found = PTHREAD_ONCE_INIT;
static char prefix[PATH_MAX], data_directory[PATH_MAX], cache_directory[PATH_MAX];

static const char *setting(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

/* The result is absolute, so that it outlasts a change of directory. */
static void join(char path[PATH_MAX], const char *start, const char *rest)
{
    char current[PATH_MAX];
    bool relative = *start != '/' && getcwd(current, sizeof current);
    if (snprintf(path, PATH_MAX, "%s%s%s%s", relative ? current : "", relative ? "/" : "", start, rest) < 0)
        *path = '\0';
}

static bool find_own_file(char path[PATH_MAX])
{
    Dl_info symbol;
    struct link_map *object;
    if (dladdr1(&found, &symbol, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name)
        return realpath(object->l_name, path);
    ssize_t size = readlink("/proc/self/exe", path, PATH_MAX - 1);
    path[size > 0 ? size : 0] = '\0';
    return size > 0;
}

/* The nearest folder above our own file that holds libexec/mayfly; failing that, the one above its folder. */
static void find_prefix(void)
{
    char path[PATH_MAX], probe[PATH_MAX];
    if (!find_own_file(path))
        return;
    *strrchr(path, '/') = '\0';
    char *slash;
    while ((slash = strrchr(path, '/'))) {
        *slash = '\0';
        join(probe, *path ? path : "/", "/libexec/mayfly");
        bool holds = access(probe, F_OK) == 0;
        if (holds || !*prefix)
            join(prefix, *path ? path : "/", "");
        if (holds)
            return;
    }
}

static void find_user_directory(char path[PATH_MAX], const char *variable, const char *under_home)
{
    const char *base = setting(variable), *home = setting("HOME");
    if (base && *base == '/')
        join(path, base, "/mayfly");
    else
        join(path, home ? home : "/nonexistent", under_home);
}

static void find_all(void)
{
    const char *chosen_prefix = setting("MAYFLY_PREFIX"), *home = setting("MAYFLY_HOME");
    if (chosen_prefix)
        join(prefix, chosen_prefix, "");
    else
        find_prefix();

    if (home) {
        join(data_directory, home, "");
        join(cache_directory, home, "/cache");
    } else {
        find_user_directory(data_directory, "XDG_DATA_HOME", "/.local/share/mayfly");
        find_user_directory(cache_directory, "XDG_CACHE_HOME", "/.cache/mayfly");
    }
}

const char *mayfly_version(void)
{
    return MAYFLY_VERSION;
}

const char *mayfly_prefix(void)
{
    pthread_once(&found, find_all);
    return prefix;
}

const char *mayfly_data_directory(void)
{
    pthread_once(&found, find_all);
    return data_directory;
}

const char *places_cache_directory(void)
{
    pthread_once(&found, find_all);
    return cache_directory;
}
