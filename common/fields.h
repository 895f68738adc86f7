/*
 * Reads the members of JSON objects by type. Each reader leaves its variable alone if the member is absent or
 * null, and fails with a message that names the member if it is of another type.
 */
#ifndef COMMON_FIELDS_H
#define COMMON_FIELDS_H

#include "common/json.h"
#include "common/report.h"
#include "common/string_list.h"

bool field_required(yyjson_val *object, const char *key, struct mayfly_error *error);
bool field_bool(yyjson_val *object, const char *key, bool *value, struct mayfly_error *error);
bool field_bytes(yyjson_val *object, const char *key, struct mayfly_bytes *value, struct mayfly_error *error);
bool field_string(yyjson_val *object, const char *key, const char **value, struct mayfly_error *error);
bool field_number(yyjson_val *object, const char *key, double minimum, double maximum, double *value,
                  struct mayfly_error *error);
bool field_seconds(yyjson_val *object, const char *key, double *value, struct mayfly_error *error);
bool field_count(yyjson_val *object, const char *key, uint64_t minimum, uint64_t maximum, uint64_t *value,
                 struct mayfly_error *error);
bool field_object(yyjson_val *object, const char *key, yyjson_val **value, struct mayfly_error *error);

/* An array of strings, which are added to the list. */
bool field_strings(yyjson_val *object, const char *key, struct string_list *list, struct mayfly_error *error);

/* An object of strings. In an environment, the keys must also be names of variables. */
bool field_string_map(yyjson_val *object, const char *key, yyjson_val **value, struct mayfly_error *error);
bool field_environment(yyjson_val *object, const char *key, yyjson_val **value, struct mayfly_error *error);

/* Adds NAME=VALUE for each member of an environment; the last of a name wins. The list owns the strings. */
void environment_add(struct string_list *list, yyjson_val *environment);

/* A value as text that the caller frees, or `absent` for NULL; and such text as a document again. */
char *value_keep(yyjson_val *value, const char *absent);
yyjson_doc *value_revive(const char *kept);
void document_free(yyjson_doc **document);

#endif
