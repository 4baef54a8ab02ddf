/* Runs the programs that a rebuild needs. Their output goes to the package's log. */
#ifndef ARCTALLY_TOOL_PACKAGE_STEP_H
#define ARCTALLY_TOOL_PACKAGE_STEP_H

#include "files.h"
#include "job.h"

struct step {
    const char *const *words;
    const char *title;              /* for messages; NULL for the program's name */
    const char *folder;             /* NULL for the job's work folder */
    const char *const *environment; /* "NAME=VALUE" sets and "NAME" removes; may be NULL */
    const char *input, *output;     /* files; may be NULL */
    bool needs_root;                /* it runs through sudo, which may ask for a password */
    bool is_build;                  /* the user's timeout holds for it, however short */
    uint64_t grace_ms;              /* time to tidy up when it is ended; 0 for a few seconds */
    /* Results. */
    char **text,
        **errors; /* where not NULL, they get the output, in English; `text` is not logged */
    uint64_t *cpu_ms;
};

/* False if the program can't start or fails; the job's `failure` then says so. An interruption or
   the timeout ends the program, unless it needs root: an installation must not be cut short.
   Nothing that it has started outlives it. The caller has called hold_signals. */
bool run_step(struct rebuild *job, struct step step);
/* Takes the members of a step, of which the first is its words. */
#define RUN(job, ...) run_step(job, (struct step){.words = __VA_ARGS__})
/* Runs a step, and returns its output without the last line end, or NULL. */
char *step_output(struct rebuild *job, struct step step);
#define OUTPUT_OF(job, ...) step_output(job, (struct step){.words = __VA_ARGS__})

#endif
