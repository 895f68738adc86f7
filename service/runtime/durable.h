/*
 * Changes to small files of the state folder, which outlast a crash once they have returned. A fiber sleeps
 * while a thread makes them. A missing folder is the server's fault, so no error says "not found".
 */
#ifndef SERVICE_RUNTIME_DURABLE_H
#define SERVICE_RUNTIME_DURABLE_H

#include <mayfly.h>

/* It is no failure if the folder is there already. */
bool durable_make_folder(const char *path, struct mayfly_error *error);

/* A reader finds the old contents or the new. False only if the old are still in place. */
bool durable_replace(const char *path, struct mayfly_bytes content, struct mayfly_error *error);

/* Makes the file if need be. A failure may leave a part of the content. */
bool durable_append(const char *path, struct mayfly_bytes content, struct mayfly_error *error);

/* It is no failure if the file has gone already. */
bool durable_remove(const char *path, struct mayfly_error *error);

#endif
