/* What the library's own jobs need of a pool, beyond the public header. */
#ifndef LIBRARY_POOL_POOL_H
#define LIBRARY_POOL_POOL_H

#include <mayfly.h>

/* Like mayfly_vm_acquire, but it gives a VM of any lifetime even if the image names no runner. */
struct mayfly_vm *pool_acquire(struct mayfly_pool *pool, const struct mayfly_limits *limits,
                               enum mayfly_lifetime lifetime, struct mayfly_error *error);

#endif
