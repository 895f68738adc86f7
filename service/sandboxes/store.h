/*
 * The state folder. In its subfolder `sandboxes`, a paused sandbox or a snapshot is:
 *
 *   ID.record        its record, replaced atomically; this is what commits a save
 *   ID.SAVE.vm       its VM, as libmayfly saved it
 *   ID.SAVE.resumed  empty; there if it has run since that save
 *
 * The functions that write or remove sleep while a thread does so.
 */
#ifndef SERVICE_SANDBOXES_STORE_H
#define SERVICE_SANDBOXES_STORE_H

#include "service/sandboxes/sandbox.h"

/* Locks the folder, lists what it holds, and deletes what unfinished saves left behind. */
bool store_open(const char *directory, struct mayfly_error *error);
bool store_is_open(void);
bool store_check_open(struct mayfly_error *error); /* before anything is saved */

/* Once no VM is left: deletes the pinned templates and images that nothing saved needs. */
void store_close(void);

void store_vm_path(struct buffer *path, const char *id, const char *save_id);

uint64_t store_save_size(const char *id, const char *save_id); /* on the disk; 0 if it is not there */

bool store_write_record(const struct sandbox *sandbox, struct mayfly_error *error);
bool store_link_save(const struct sandbox *from, const struct sandbox *to, struct mayfly_error *error);
void store_mark_resumed(const struct sandbox *sandbox);
void store_remove_save(const char *id, const char *save_id);
void store_remove(struct sandbox *sandbox);

/* Deletes the copies of images that no saved sandbox needs any more. It sleeps. */
void store_collect(void);

#endif
