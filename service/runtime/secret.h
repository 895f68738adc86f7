/* The former name of token.h, which service/shared/contacts.h still uses. */
#include "service/runtime/token.h"

#define SECRET_SIZE TOKEN_SIZE
