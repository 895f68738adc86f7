/* The page at /, on which a person can try the server. */
#ifndef PAGE_PAGE_H
#define PAGE_PAGE_H

#include "frontends/http/request.h"

bool page_send(struct request *request);
bool page_send_script(struct request *request);

#endif
