/* What a field's name says about whether it holds a model's answer. */
#ifndef GRADER_ANSWERS_KEYS_H
#define GRADER_ANSWERS_KEYS_H

/* How sure it is that a field holds a model's reply. */
enum rank {
    RANK_NONE,
    RANK_STRAY, /* its name is unknown, so it is only warned of */
    RANK_TEXT,  /* "text", which is also a name for the problem's statement */
    RANK_HINT,  /* only its name suggests so, and it is never graded unasked */
    RANK_NULL,
    RANK_LIKELY, /* such as "pred", which may have been made from another */
    RANK_COPY,   /* such as "raw_response", which is often kept beside another */
    RANK_REPLY
};

/* Is RANK_NONE for what data sets and results are known to hold besides an answer. */
enum rank key_rank(const char *key);

#endif
