/* A test is known by its "name", and by its "classname" and "name" with a dot between them. */
#include "grader/judges/junit.h"

#include "common/report.h"
#include "grader/formats/words.h"

#include <expat.h>
#include <stdlib.h>

#define REPORT_BYTES_MAX (64 << 20)
#define DEPTH_MAX 64

struct junit_name {
    char *text;
    size_t place; /* among the wanted names */
};

struct reader {
    struct junit *junit;
    XML_Parser parser;
    const char *refusal;
    unsigned depth, case_depth; /* the second is 0 outside a test */
    struct buffer full_name;
    size_t name_offset; /* in the full name */
    enum junit_result result;
};

/* pytest's a/b.py::C::d[e] is a.b.C.d[e] in its report, and Java's a.B#c is a.B.c. */
static char *dotted(const char *name)
{
    struct buffer text = {0};
    const char *end = name + strcspn(name, "["), *file_end = memmem(name, end - name, "::", 2);
    for (const char *at = name; at < end; at++) {
        if (file_end && at + strlen(".py") == file_end && strncmp(at, ".py", strlen(".py")) == 0)
            at = file_end;
        bool is_double = strncmp(at, "::", 2) == 0;
        at += is_double;
        bool separates = is_double || *at == '#' || (*at == '/' && file_end && at < file_end);
        buffer_append(&text, separates ? "." : at, 1);
    }
    buffer_append_string(&text, end);
    char *copy = allocated(strdup(buffer_data(&text)));
    buffer_free(&text);
    return copy;
}

static int compare_names(const void *first, const void *second)
{
    return strcmp(((const struct junit_name *)first)->text, ((const struct junit_name *)second)->text);
}

void junit_start(struct junit *junit, yyjson_val *wanted)
{
    size_t index, count = yyjson_arr_size(wanted);
    *junit = (struct junit){.names = allocated(calloc(2 * count + 1, sizeof *junit->names)),
                            .results = allocated(calloc(count + 1, sizeof *junit->results))};
    yyjson_val *name;
    yyjson_arr_foreach (wanted, index, count, name) {
        junit->names[junit->name_count++] =
            (struct junit_name){allocated(strdup(yyjson_get_str(name))), index};
        junit->names[junit->name_count++] = (struct junit_name){dotted(yyjson_get_str(name)), index};
    }
    qsort(junit->names, junit->name_count, sizeof *junit->names, compare_names);
}

void junit_free(struct junit *junit)
{
    for (size_t i = 0; i < junit->name_count; i++)
        free(junit->names[i].text);
    free(junit->names);
    free(junit->results);
}

static void record(struct junit *junit, const char *name, enum junit_result result)
{
    const struct junit_name key = {.text = (char *)name}, *end = junit->names + junit->name_count;
    const struct junit_name *found =
        bsearch(&key, junit->names, junit->name_count, sizeof key, compare_names);
    while (found && found > junit->names && compare_names(found - 1, &key) == 0)
        found--;
    for (; found && found < end && compare_names(found, &key) == 0; found++) {
        if (result > junit->results[found->place])
            junit->results[found->place] = result;
    }
}

static const char *attribute(const char **attributes, const char *name)
{
    while (*attributes && strcmp(*attributes, name) != 0)
        attributes += 2;
    return *attributes ? attributes[1] : "";
}

static void refuse(struct reader *reader, const char *why)
{
    reader->refusal = why;
    XML_StopParser(reader->parser, XML_FALSE);
}

/* GoogleTest and CTest say in an attribute that a test did not run, or failed. */
static void start_case(struct reader *reader, const char **attributes)
{
    const char *class_name = attribute(attributes, "classname"), *status = attribute(attributes, "status");
    buffer_truncate(&reader->full_name, 0);
    buffer_printf(&reader->full_name, "%s.%s", class_name, attribute(attributes, "name"));
    reader->name_offset = strlen(class_name) + 1;
    reader->case_depth = reader->depth;
    reader->result = is_among(status, LIST("fail", "failed"))                  ? JUNIT_FAILED
                     : is_among(status, LIST("notrun", "disabled", "skipped")) ? JUNIT_SKIPPED
                                                                               : JUNIT_PASSED;
}

static void on_start(void *context, const char *element, const char **attributes)
{
    struct reader *reader = context;
    if (++reader->depth > DEPTH_MAX)
        refuse(reader, "it is nested too deeply");
    else if (!reader->case_depth && strcmp(element, "testcase") == 0)
        start_case(reader, attributes);
    else if (reader->case_depth && is_among(element, LIST("failure", "error")))
        reader->result = JUNIT_FAILED;
    else if (reader->case_depth && strcmp(element, "skipped") == 0 && reader->result == JUNIT_PASSED)
        reader->result = JUNIT_SKIPPED;
}

static void on_end(void *context, const char *element)
{
    (void)element;
    struct reader *reader = context;
    if (reader->depth-- != reader->case_depth)
        return;
    reader->case_depth = 0;
    reader->junit->counts[reader->result]++;
    record(reader->junit, reader->full_name.data, reader->result);
    record(reader->junit, reader->full_name.data + reader->name_offset, reader->result);
}

/* With no declarations there are no entities, whose expansion could cost the host any amount. */
static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_subset)
{
    (void)name, (void)system, (void)public;
    if (has_subset)
        refuse(context, "its DOCTYPE has declarations");
}

const char *junit_add(struct junit *junit, struct mayfly_bytes report)
{
    if (report.size > REPORT_BYTES_MAX)
        return "it is larger than 64 MiB";
    struct reader reader = {.junit = junit, .parser = allocated(XML_ParserCreate(NULL))};
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);
    if (XML_Parse(reader.parser, report.data, (int)report.size, XML_TRUE) != XML_STATUS_OK && !reader.refusal)
        reader.refusal = XML_ErrorString(XML_GetErrorCode(reader.parser));
    XML_ParserFree(reader.parser);
    buffer_free(&reader.full_name);
    return reader.refusal;
}
