/* Judge0's routes. docs/judge0.md says how they differ from Judge0's own. */
#ifndef JUDGE0_JUDGE0_H
#define JUDGE0_JUDGE0_H

#include "frontends/http/request.h"

bool judge0_handle(struct request *request); /* any path under /judge0 */
error_writer judge0_write_error;

/* From a fiber, once the last request has ended: stops and forgets every submission. */
void judge0_shut_down(void);

#endif
