/*
 * After a job, the reset copies back each page that the job wrote, and it takes several times as long if the
 * job changed page tables. So the template's objects are made immortal, which keeps their reference counts
 * from being written. A job's new objects are kept together on few pages, and its first ones are mapped
 * already. Only a few are, because a VM's first write to each page of the template costs it as much as a
 * fortieth of a fresh huge page. A job that outgrows them goes straight on to huge pages.
 */
#include "heap.h"

#include "module.h"

#define PAGE_BYTES 4096
#define HUGE_PAGE_BYTES (2 << 20)
#define HEAP_AHEAD_BYTES (512 << 10)
#define POOLS_AHEAD_BYTES (512 << 10)
#define STACK_AHEAD_BYTES (256 << 10)

/* pymalloc's geometry, from CPython's pycore_obmalloc.h. */
#define SMALL_STEP_BYTES 16
#define SMALL_MAX_BYTES 512
#define POOL_BYTES 16384

static int immortalize(PyObject *object, void *pending)
{
    if (!object || _Py_IsImmortal(object))
        return 0;
    /* What has a finalizer, such as a file, must still be able to die. */
    if (Py_TYPE(object)->tp_finalize)
        return 0;
    int failed = PyList_Append(pending, object);
    object->ob_refcnt = _Py_IMMORTAL_REFCNT;
    return failed;
}

static int immortalize_referents(PyObject *object, PyObject *pending)
{
    if (PyCode_Check(object)) {
        PyCodeObject *code = (PyCodeObject *)object;
        return immortalize(code->co_consts, pending) || immortalize(code->co_names, pending) ||
               immortalize(code->co_filename, pending) || immortalize(code->co_name, pending) ||
               immortalize(code->co_qualname, pending) || immortalize(code->co_localsplusnames, pending);
    }
    /* A dict's traversal skips keys that are strings. */
    PyObject *key;
    for (Py_ssize_t at = 0; PyDict_Check(object) && PyDict_Next(object, &at, &key, NULL);) {
        if (immortalize(key, pending))
            return -1;
    }
    return PyObject_IS_GC(object) ? Py_TYPE(object)->tp_traverse(object, immortalize, pending) : 0;
}

bool heap_immortalize(void)
{
    PyObject *tracked = module_call("gc", "get_objects", NULL), *pending = PyList_New(0);
    bool done = tracked && pending;
    for (Py_ssize_t i = 0; done && i < PyList_GET_SIZE(tracked); i++)
        done = immortalize(PyList_GET_ITEM(tracked, i), pending) == 0;
    for (Py_ssize_t i = 0; done && i < PyList_GET_SIZE(pending); i++)
        done = immortalize_referents(PyList_GET_ITEM(pending, i), pending) == 0;
    Py_XDECREF(tracked);
    Py_XDECREF(pending);
    return done;
}

/*
 * Leaks blocks of this size until the partly used pools are full, which shows when a block is the only one in
 * its pool. The first word of a pool is the count of its blocks in use.
 */
static void fill_holes(size_t size)
{
    for (;;) {
        void *block = PyObject_Malloc(size);
        if (!block || *(unsigned *)((uintptr_t)block & ~(uintptr_t)(POOL_BYTES - 1)) == 1)
            return;
    }
}

static Py_NO_INLINE void map_stack_ahead(void)
{
    volatile char room[STACK_AHEAD_BYTES];
    for (size_t at = 0; at < sizeof(room); at += PAGE_BYTES)
        room[at] = 0;
}

static void *refuse_arena(void *refused, size_t size)
{
    (void)size;
    *(bool *)refused = true;
    return NULL;
}

/* Leaks all of pymalloc's unused pools. */
static void fill_arenas(void)
{
    bool refused = false;
    PyObjectArenaAllocator usual;
    PyObject_GetArenaAllocator(&usual);
    PyObject_SetArenaAllocator(&(PyObjectArenaAllocator){&refused, refuse_arena, usual.free});
    while (!refused && PyObject_Malloc(SMALL_MAX_BYTES))
        continue;
    PyObject_SetArenaAllocator(&usual);
}

/* Leaves pymalloc with POOLS_AHEAD_BYTES of unused pools, which have been touched. */
static void map_pools_ahead(void)
{
    void *blocks[POOLS_AHEAD_BYTES / SMALL_MAX_BYTES];
    for (size_t i = 0; i < Py_ARRAY_LENGTH(blocks); i++)
        blocks[i] = PyObject_Malloc(SMALL_MAX_BYTES);
    fill_arenas();
    for (size_t i = 0; i < Py_ARRAY_LENGTH(blocks); i++)
        PyObject_Free(blocks[i]);
}

/*
 * Leaks so much that the heap's mapped part ends where a huge page can start. The leaked pages are only read,
 * so the kernel can take them back if memory runs short.
 */
static void map_heap_ahead(void)
{
    static char *volatile leaked;
    leaked = malloc(HUGE_PAGE_BYTES + HEAP_AHEAD_BYTES + PAGE_BYTES);
    if (!leaked)
        return;
    size_t size = HUGE_PAGE_BYTES - ((uintptr_t)leaked + HEAP_AHEAD_BYTES) % HUGE_PAGE_BYTES;
    for (size_t at = 0; at < size + HEAP_AHEAD_BYTES; at += PAGE_BYTES)
        (void)((volatile char *)leaked)[at];
    leaked = realloc(leaked, size);
}

void heap_settle(void)
{
    PyMemAllocatorEx small, raw;
    PyMem_GetAllocator(PYMEM_DOMAIN_OBJ, &small);
    PyMem_GetAllocator(PYMEM_DOMAIN_RAW, &raw);
    bool uses_pools = small.malloc != raw.malloc;
    for (size_t size = SMALL_STEP_BYTES; uses_pools && size <= SMALL_MAX_BYTES; size += SMALL_STEP_BYTES)
        fill_holes(size);
    if (uses_pools)
        map_pools_ahead();
    map_heap_ahead();
    map_stack_ahead();
}
