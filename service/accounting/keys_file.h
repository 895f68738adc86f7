/* The file of --keys: read at the start, on SIGHUP, and whenever its contents have changed. */
#ifndef SERVICE_ACCOUNTING_KEYS_FILE_H
#define SERVICE_ACCOUNTING_KEYS_FILE_H

#include <mayfly.h>

bool keys_file_open(const char *path, struct mayfly_error *error);

/* Starts to watch the file. `on_reload` is called after each change of the keys, unless it is NULL. */
void keys_file_follow(void (*on_reload)(void));

/* Has it read soon, changed or not. The outcome is said on stderr, and a broken file changes nothing. */
void keys_file_reload(void);

struct keys_file_state {
    uint64_t reloads, failures;
    bool is_broken; /* the keys in use are from an earlier reading */
};

extern struct keys_file_state keys_file_state;

#endif
