/* A VM with no monitor: the test holds the other end of its socket, and says what it likes. */
#ifndef TESTS_LIBRARY_MOCK_MONITOR_H
#define TESTS_LIBRARY_MOCK_MONITOR_H

#include "vmm/library/vm/vm.h"

struct mock_monitor {
    struct mayfly_vm *vm;
    int socket;
};

/* The VM has begun a session, in which the main process is running. Both abort if they fail. */
struct mock_monitor mock_start(struct mayfly_limits limits, enum mayfly_lifetime lifetime);
void mock_finish(struct mock_monitor *mock);

/* These put bytes straight into the library's input, as if it had read them. */
void mock_raw(struct mock_monitor *mock, const void *data, size_t size);
void mock_message(struct mock_monitor *mock, uint32_t type, const void *payload, size_t size);
void mock_frame(struct mock_monitor *mock, struct protocol_frame frame, const void *payload);
void mock_stopped(struct mock_monitor *mock, enum link_reason reason);

#endif
