/* What the library's own jobs need of a pool, beyond the public header. */
#ifndef LIBRARY_POOL_POOL_H
#define LIBRARY_POOL_POOL_H

#include "template.h"

/* Like mayfly_vm_acquire, but it gives a VM of any lifetime even if the image names no runner. */
struct mayfly_vm *pool_acquire(struct mayfly_pool *pool, const struct mayfly_limits *limits,
                               enum mayfly_lifetime lifetime, struct mayfly_error *error);

/* Returns the pool of the same image and options that has this recipe's template. It belongs to `pool`. */
struct mayfly_pool *pool_child(struct mayfly_pool *pool, const struct template_recipe *recipe,
                               struct mayfly_error *error);

const char *pool_suffix(const struct mayfly_pool *pool); /* of its recipe */
bool pool_has_program(const struct mayfly_pool *pool);   /* it is from mayfly_pool_starting */

#endif
