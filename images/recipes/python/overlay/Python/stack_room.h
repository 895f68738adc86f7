/* Ties CPython's cap on C recursion to the real size of the thread's stack. Part of ceval.c.
 *
 * CPython gives each thread 10,000 units, a figure chosen for 8 MiB, and a recursive function under
 * lru_cache spends them in some 3,000 calls whatever sys.setrecursionlimit says. Here, when the units run
 * low at the start of a Python frame, they are topped up to what the stack that is left can bear, until that
 * frame returns. The count never exceeds CPython's own figure, so recursion in C alone (repr, pickle, the
 * compiler, freeing a long chain) keeps its usual cap. */
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#define STACK_ROOM_LOW_UNITS 2000
#define STACK_ROOM_BYTES_PER_UNIT ((8 << 20) / Py_C_RECURSION_LIMIT)
/* Kept back for signal handlers, and for the arguments at the top of the first stack. */
#define STACK_ROOM_RESERVE_BYTES (256 << 10)
#define STACK_ROOM_UNLIMITED_BYTES (1UL << 30)

static pthread_t stack_room_first_thread;

__attribute__((constructor)) static void stack_room_note_first_thread(void)
{
    stack_room_first_thread = pthread_self();
}

/* The bytes of stack below `here`, or 0 if that is not on the thread's own stack. */
static size_t stack_room_bytes(uintptr_t here)
{
    uintptr_t bottom;
    size_t size;
    if (pthread_equal(pthread_self(), stack_room_first_thread)) {
        /* This stack grows on demand up to a limit that the program may raise at any time. */
        struct rlimit limit;
        if (getrlimit(RLIMIT_STACK, &limit) != 0)
            return 0;
        size = Py_MIN(limit.rlim_cur, STACK_ROOM_UNLIMITED_BYTES);
        bottom = getauxval(AT_RANDOM) - size;
    } else {
        pthread_attr_t attributes;
        void *address;
        if (pthread_getattr_np(pthread_self(), &attributes) != 0 ||
            pthread_attr_getstack(&attributes, &address, &size) != 0)
            return 0;
        bottom = (uintptr_t)address;
    }
    return here - bottom < size ? here - bottom : 0;
}

/* Evaluates the frame with borrowed units. Returns false, having done nothing, if the stack has none to lend.
 */
static Py_NO_INLINE bool stack_room_evaluate(PyThreadState *thread, _PyInterpreterFrame *frame, int throwing,
                                             PyObject **result)
{
    size_t room = stack_room_bytes((uintptr_t)__builtin_frame_address(0));
    if (room < STACK_ROOM_RESERVE_BYTES)
        return false;
    size_t units =
        Py_MIN((room - STACK_ROOM_RESERVE_BYTES) / STACK_ROOM_BYTES_PER_UNIT, Py_C_RECURSION_LIMIT);
    if (units < STACK_ROOM_LOW_UNITS)
        return false;

    int loan = (int)units - thread->c_recursion_remaining;
    thread->c_recursion_remaining += loan;
    *result = _PyEval_EvalFrameDefault(thread, frame, throwing);
    thread->c_recursion_remaining -= loan;
    return true;
}
