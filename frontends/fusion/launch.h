/* How the code of each of SandboxFusion's languages becomes a job. */
#ifndef FUSION_LAUNCH_H
#define FUSION_LAUNCH_H

#include "service/jobs/job.h"

/* What the job points to. A zeroed one is empty. */
struct launch {
    const char *words[5]; /* its arguments, or its compiler's flags or variables */
    struct buffer text;   /* its code if that had to change, or a variable */
    bool hides_compiler;  /* SandboxFusion has no step of compiling, so a compiler's failure is the run's */
};

/* The job has its `code` and its limits. This gives it the rest, `files` among them. */
bool launch_prepare(struct launch *launch, const char *language, struct job *job, struct job_files *files,
                    struct mayfly_error *error);
void launch_free(struct launch *launch);

#endif
