/* SandboxFusion's routes. */
#ifndef FUSION_FUSION_H
#define FUSION_FUSION_H

#include "frontends/http/request.h"

bool fusion_run(struct request *request);
bool fusion_ping(struct request *request);
error_writer fusion_write_error;

#endif
