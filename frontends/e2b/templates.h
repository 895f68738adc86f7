/* The routes of E2B's templates. */
#ifndef E2B_TEMPLATES_H
#define E2B_TEMPLATES_H

#include "frontends/e2b/e2b.h"
#include "service/templates/template.h"

/* template_builds.c */
bool e2b_request_build(struct request *request);
bool e2b_offer_upload(struct request *request);
bool e2b_check_upload(struct request *request); /* looks only at the request's head */
bool e2b_take_upload(struct request *request);
bool e2b_start_build(struct request *request);
bool e2b_build_status(struct request *request);
const char *e2b_build_state(const struct build *build);

/* These paths have two variable segments. The request's parameter is the second, and this gives the first. */
void e2b_read_template_segment(struct buffer *name, const struct request *request);

/* template_names.c */
bool e2b_find_alias(struct request *request);
bool e2b_list_tags(struct request *request);
bool e2b_assign_tags(struct request *request);
bool e2b_remove_tags(struct request *request);
bool e2b_delete_template(struct request *request); /* or a snapshot */

/* Adds a tag to a list that owns its strings, unless it is there; and does so for the member "tags". */
bool e2b_add_tag(struct string_list *tags, const char *tag, struct mayfly_error *error);
bool e2b_read_tags(yyjson_val *body, struct string_list *tags, struct mayfly_error *error);

/* template_list.c */
bool e2b_list_templates(struct request *request);
bool e2b_template_info(struct request *request);
bool e2b_list_builds(struct request *request);

/* The members "templateID", "public", "names" and "aliases". */
void e2b_write_template_names(struct buffer *text, const struct template *template);

#endif
