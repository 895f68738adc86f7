/* SandboxFusion's routes. */
#ifndef FUSION_FUSION_H
#define FUSION_FUSION_H

#include "frontends/http/request.h"
#include "service/runtime/settings.h"

bool fusion_run(struct request *request);
bool fusion_run_jupyter(struct request *request);
bool fusion_refuse_data_sets(struct request *request);
bool fusion_ping(struct request *request);
error_writer fusion_write_error;

/* Gives the server's default limits, with the body's memory_limit_MB. */
bool fusion_read_memory(yyjson_val *body, struct asked_limits *asked, struct mayfly_error *error);

#endif
