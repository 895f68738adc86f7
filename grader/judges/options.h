/* What the caller chooses for a whole run of the grader. */
#ifndef GRADER_JUDGES_OPTIONS_H
#define GRADER_JUDGES_OPTIONS_H

#include <mayfly.h>

#define GRADE_K_MAX 16

/* A field that is zero has its default. */
struct grade_options {
    struct mayfly_limits limits; /* for each test; the problem's own limit fills a field that is zero */
    double max_timeout_s;        /* these three cap the problem's own limits */
    uint32_t max_memory_mib;
    uint32_t max_disk_mib;   /* here zero allows no disk */
    double sample_timeout_s; /* CPU time for all of a sample's tests */
    uint64_t first_index;    /* the first row's place in the whole input, from which seeds follow */
    double tolerance;        /* for a problem that gives none */
    const char *code_field;  /* the path of the answer in a row; NULL to find it */
    const char *language;    /* of the answers whose rows name none; NULL to go by the problem */
    bool strict;
    bool extract;
    bool fail_fast;
    bool binary_reward;
    bool keep_test_changes;  /* a patch may change tests and their configuration */
    bool stops_for_data;     /* run no more tests once one has missed a module of the `data` image */
    bool loose;              /* compare stdout as APPS does */
    unsigned k[GRADE_K_MAX]; /* the values of k for pass@k, up to the first zero; by default 1, 10 and 100 */

    /* If not NULL, it is set when nobody wants the results any more. A patch row's long job then ends. */
    const _Atomic bool *abandoned;
};

#define USUAL_IMAGE "python"

/* Where the grader's VMs come from. */
struct grade_pools {
    struct mayfly_pool *usual;
    const char *named; /* the usual pool's image if the caller named one; NULL if the grader may choose */
    bool is_default;   /* it was named only as a server's default, so a row may name another */

    /* Gives the pool of another image, which the caller owns. Threads may call it at once. */
    struct mayfly_pool *(*get)(const void *context, const char *image, struct mayfly_error *error);
    const void *context;
};

#endif
