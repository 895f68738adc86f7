/* A template's working set: the pages that even the smallest script writes, or in a template for cells the
 * smallest cell. link.h says what it is for. */
#ifndef LIBRARY_POOL_WORKING_SET_H
#define LIBRARY_POOL_WORKING_SET_H

#include "vmm/library/vm/vm.h"

/* The folder of the cache in which each has a file with its template's name. */
#define WORKING_SET_FOLDER "pages"

/* The image's template is open. Neither can fail, since a VM that has no working set is only slower. */
void working_set_record(struct opened_image *image, const struct mayfly_pool_options *options);
void working_set_load(struct opened_image *image);

bool working_set_is_a_cells(const struct opened_image *image);

/* Call this just after vm_begin, if the VM is for the runner. */
void working_set_offer(struct mayfly_vm *vm);

#endif
