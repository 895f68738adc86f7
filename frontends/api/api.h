/* The handlers of Mayfly's own routes. */
#ifndef API_API_H
#define API_API_H

#include "frontends/http/request.h"

bool api_run(struct request *request);
bool api_exec(struct request *request);
bool api_grade(struct request *request);
bool api_check(struct request *request);

bool api_images(struct request *request);
bool api_health(struct request *request);
bool api_metrics(struct request *request);
bool api_openapi(struct request *request);

#endif
