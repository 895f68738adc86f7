/* What a server with a keys file does beside answering requests. */
#ifndef FRONTENDS_TEAM_H
#define FRONTENDS_TEAM_H

#include <mayfly.h>

/*
 * Once the state has been read: follows the file, shares the cores among sandboxes, and bounds the idle VMs.
 * Now and after each reload, it says on stderr what is kept under a name that has no key.
 */
bool team_start(const char *state_directory /* or NULL */, struct mayfly_error *error);

#endif
