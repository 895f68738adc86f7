/*
 * Divides the cores among the keys that want them: equally, except that what one does not need goes to the
 * others. A key wants a core for each of its VMs that is ready to run. Any thread may call these.
 */
#ifndef SERVICE_ACCOUNTING_SHARES_H
#define SERVICE_ACCOUNTING_SHARES_H

#include "service/runtime/owner.h"

/* How many cores are the owner's at this moment: at least one, and all if nobody else wants any. */
unsigned shares_cores(const struct owner *owner);

/* Whether another key wants a core, or has lately made a call and so may soon make the next. */
bool shares_are_contested(const struct owner *owner);
void shares_note_call(struct owner *owner);

/* How many short calls a key may run at once while the cores are contested. */
unsigned shares_short_calls(const struct owner *owner);

/*
 * A batch's threads each grade one answer at a time, in a lane. This blocks until one of the owner's lanes is
 * free, or until `*abandoned`. Either way, the caller must then leave it.
 */
void shares_enter_lane(struct owner *owner, const _Atomic bool *abandoned);
void shares_leave_lane(struct owner *owner);

#endif
