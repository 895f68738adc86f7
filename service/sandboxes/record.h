/*
 * The record of a paused sandbox or a snapshot: the line "mayfly-sandbox VERSION SHA256", then the JSON
 * object that the hash is of. Records are kept for ever. A new member that older releases may ignore needs no
 * new version; any other change does, and every version stays readable.
 */
#ifndef SERVICE_SANDBOXES_RECORD_H
#define SERVICE_SANDBOXES_RECORD_H

#include "service/sandboxes/sandbox.h"

#define RECORD_VERSION 2 /* version 1 has no owner */

void record_write(struct buffer *text, const struct sandbox *sandbox);

/* Fills in a blank sandbox whose id is set. */
bool record_read(struct sandbox *sandbox, struct mayfly_bytes record, struct mayfly_error *error);

/* The sandbox's contexts, commands and authority, as JSON that the caller frees. */
char *record_list_processes(const struct sandbox *sandbox);

/* Gives a sandbox those of the last save of `saved`, which may be itself. */
void record_restore_processes(struct sandbox *sandbox, const struct sandbox *saved);

#endif
