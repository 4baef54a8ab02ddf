/* Runs the programs that a rebuild needs. Their output goes to the package's log. */
#ifndef ARCTALLY_TOOL_BUILD_REBUILD_STEP_H
#define ARCTALLY_TOOL_BUILD_REBUILD_STEP_H

#include "rebuild_files.h"
#include "rebuild_job.h"

struct step {
    const char *const *words;
    const char *title;              /* for messages; NULL for the program's name */
    const char *folder;             /* NULL for the job's work folder */
    const char *const *environment; /* "NAME=VALUE" sets and "NAME" removes; may be NULL */
    const char *input, *output;     /* files; may be NULL */
    bool needs_root;                /* it runs through sudo, which may ask for a password */
    /* Results. */
    char **text, **errors; /* where these are not NULL, they get the output, in English */
    uint64_t *cpu_ms;
};

/* False if the program can't start or fails; the job's `failure` then says so. If arctally is told
   to end meanwhile, so are the program and all that it started. */
bool run_step(struct rebuild *job, struct step step);

#endif
