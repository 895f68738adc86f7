/* E2B's protocol: the handlers of its three planes, and what they share. */
#ifndef E2B_E2B_H
#define E2B_E2B_H

#include "frontends/http/request.h"
#include "service/sandboxes/sandbox.h"

/* Clients choose their features by this. The last that they ask about came with 0.6.4. */
#define ENVD_VERSION "0.6.4"

/* access.c: looks only at the request's head, and holds the sandbox in the request. */
bool e2b_check_access(struct request *request);

/* access.c: as nodes_take_over, for a signed URL that names no sandbox; and the question that it asks. */
bool e2b_take_over_signed(struct request *request);
bool e2b_has_signer(struct request *request);

/* repeat.c. The sandbox that an earlier request with the same Idempotency-Key made, once it has started;
 * held. */
struct sandbox *e2b_find_earlier(const struct request *request);

/*
 * As nodes_take_over, for such a request. The first looks for that sandbox on the other nodes. The second has
 * one chosen node make it, so that two requests at once make only one.
 */
bool e2b_take_over_repeated(struct request *request);
bool e2b_take_over_repeatable(struct request *request);
bool e2b_has_earlier(struct request *request);

/* create.c */
bool e2b_create(struct request *request);
bool e2b_fork(struct request *request);

/* control.c */
bool e2b_info(struct request *request);
bool e2b_kill(struct request *request);
bool e2b_connect(struct request *request);
bool e2b_pause(struct request *request);
bool e2b_set_timeout(struct request *request);
bool e2b_set_retention(struct request *request);
bool e2b_set_network(struct request *request);
bool e2b_snapshot(struct request *request);
bool e2b_delete_snapshot(struct request *request);
bool e2b_unsupported(struct request *request);

/* usage.c */
bool e2b_usage(struct request *request);

/* list.c */
bool e2b_list(struct request *request);
bool e2b_list_snapshots(struct request *request);

/* Leaves `value` alone if the query lacks the name. */
bool e2b_read_query_number(struct request *request, const char *name, double minimum, double maximum,
                           double *value);

/* interpreter.c */
bool e2b_health(struct request *request);
bool e2b_execute(struct request *request);
bool e2b_create_context(struct request *request);
bool e2b_list_contexts(struct request *request);
bool e2b_restart_context(struct request *request);
bool e2b_remove_context(struct request *request);

/* transfer.c */
bool e2b_download(struct request *request);
bool e2b_upload(struct request *request);

/* filesystem.c */
bool e2b_stat(struct request *request);
bool e2b_make_directory(struct request *request);
bool e2b_move(struct request *request);
bool e2b_remove(struct request *request);

/* listing.c */
bool e2b_list_directory(struct request *request);

/* watch.c */
bool e2b_watch_directory(struct request *request);
bool e2b_create_watcher(struct request *request);
bool e2b_get_watcher_events(struct request *request);
bool e2b_remove_watcher(struct request *request);

/* process.c */
bool e2b_start_process(struct request *request);
bool e2b_connect_process(struct request *request);
bool e2b_list_processes(struct request *request);

/* process_input.c */
bool e2b_update_process(struct request *request);
bool e2b_send_input(struct request *request);
bool e2b_stream_input(struct request *request);
bool e2b_close_input(struct request *request);
bool e2b_send_signal(struct request *request);

/* access.c. Mayfly's own package and page use these routes too, and have their own rights and limits. */
bool e2b_is_from_its_client(const struct request *request);

/* ---- shapes.c ---- */

#define HTTP_CREATED 201

/* The error writers of E2B's plain routes, and of those that speak the Connect protocol. */
error_writer e2b_write_error, e2b_write_connect_error;

/* The sandbox that the path names, held; NULL with an error if there is none. */
struct sandbox *e2b_named_sandbox(struct request *request);

/* How a client reaches a sandbox, secrets included; how a sandbox is listed; and how a snapshot is. */
void e2b_write_owner(struct buffer *text, const struct owner *owner);
void e2b_write_access(struct buffer *text, const struct sandbox *sandbox);
void e2b_write_detail(struct buffer *text, const struct sandbox *sandbox);
void e2b_write_snapshot(struct buffer *text, const struct sandbox *snapshot);

bool e2b_read_timeout(yyjson_val *body, double *timeout_s, struct mayfly_error *error);

/* From allowOut and denyOut in `rules`, and allow_internet_access in `body`, to a sandbox's `network`. */
bool e2b_read_network(yyjson_val *body, yyjson_val *rules, struct buffer *network,
                      struct mayfly_error *error);

/* Fails if the member asks for anything: if it is there, and is not false or empty. */
bool e2b_refuse_member(yyjson_val *object, const char *key, struct mayfly_error *error);

/* Fails if the member is false, which asks for files to be saved without memory. */
bool e2b_require_memory(yyjson_val *object, const char *key, struct mayfly_error *error);

/* Fails if the body asks for another memory limit than `memory_mib`. Any number of cores gets one. */
bool e2b_check_size(yyjson_val *body, uint32_t memory_mib, struct mayfly_error *error);

#endif
