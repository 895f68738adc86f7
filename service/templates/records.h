/*
 * The subfolder `templates` of the state folder:
 *
 *   ID/record      a template with its builds and tags, replaced atomically
 *   ID/BUILD.log   a build's log
 *   uploads/TOKEN  an archive for a build that has not ended
 *
 * A template's folder without a record is what a deletion has yet to remove, together with its images.
 */
#ifndef SERVICE_TEMPLATES_RECORDS_H
#define SERVICE_TEMPLATES_RECORDS_H

#include "common/files.h"
#include "service/templates/template.h"

#define UPLOADS_FOLDER "uploads"

/* Lists the templates. `deleted` gets the id of each that has no record, to free. */
bool records_open(const char *state_directory, struct string_list *deleted, bool *any_damaged,
                  struct mayfly_error *error);
bool records_check_open(struct mayfly_error *error);

void records_path(char path[PATH_MAX], const char *folder, const char *name, const char *suffix);

/* Fills in a new template, but for its id. One of this node's builds that has not finished has failed. */
bool records_read(struct template *template, yyjson_val *record, struct mayfly_error *error);

/* These sleep. A build is written as ready once it has finished without a reason. */
bool records_write(struct template *template, struct mayfly_error *error);
bool records_update(struct template *template, struct mayfly_error *error); /* a node's, if it has changed */
bool records_remove(const struct template *template, struct mayfly_error *error);
void records_remove_file(const char *path);
void records_remove_folder(const char *id);

#endif
