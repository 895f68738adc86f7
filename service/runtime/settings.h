/* What the operator chose: fixed once the server has started. */
#ifndef SERVICE_RUNTIME_SETTINGS_H
#define SERVICE_RUNTIME_SETTINGS_H

#include "common/json.h"
#include "common/options.h"

struct settings {
    struct limit_options defaults;
    bool image_is_named;     /* the default image is the operator's choice */
    uint64_t max_memory_mib; /* ceilings on what a request may ask for */
    uint64_t max_disk_mib;
    double max_timeout_s;
    uint64_t max_running; /* one-shot calls at once */
    uint64_t max_queue;
    uint64_t max_sandboxes;  /* live ones */
    uint64_t max_paused_mib; /* UINT64_MAX is no limit */
    double max_life_s;
    double idle_pause_s;           /* 0 is never */
    bool private_ports;            /* for a sandbox whose client does not say */
    struct string_list registries; /* from which a template's base may be pulled */
};

extern struct settings settings;

/* After the flags are read: fills in the defaults, and checks them against the ceilings. */
bool settings_settle(struct mayfly_error *error);

/* What a request asks for, on top of the operator's defaults. Strings point into its document. */
struct asked_limits {
    struct mayfly_limits limits; /* without `network`; a field is 0 if neither side gave it */
    const char *image;
    yyjson_val *allow; /* an array of strings, or NULL */
    bool has_image;    /* the request named it, so it is not the operator's default */
    bool has_disk;     /* one side gave `disk_mib`, if only as 0 */
};

bool settings_read_limits(yyjson_val *request, struct asked_limits *asked, struct mayfly_error *error);
bool settings_check_limits(const struct mayfly_limits *limits, struct mayfly_error *error);

/* For an image that a client names. It refuses those of templates, which may be another key's. */
bool settings_check_image(const char *image, struct mayfly_error *error);

/* Replaces each zero field by its default, or by the operator's ceiling where that is lower. */
void settings_complete_limits(struct mayfly_limits *limits);

/* Whether the image is one of the two whose sandboxes keep a job's limits: files in memory, and few
 * processes. */
bool settings_is_small_image(const char *image);

/* `data` if the default image is `python` and `data` is installed; otherwise the default image. */
const char *settings_image_with_packages(void);

/* Gives a sandbox of any other image a disk and more processes, unless it was told otherwise. */
void settings_equip_sandbox(struct mayfly_limits *limits, const char *image, bool has_disk);

#endif
