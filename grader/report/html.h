/* Writes the page of --report, which needs no other file and runs no script. */
#ifndef GRADER_REPORT_HTML_H
#define GRADER_REPORT_HTML_H

#include "grader/report/summary.h"

struct html;

struct html *html_new(bool has_problems);
void html_add(struct html *html, yyjson_val *result);
void html_write(struct buffer *page, const struct html *html, const struct summary *summary,
                const char *title);
void html_free(struct html *html);

#endif
