/* One run of `arctally rebuild`: its sources, and the steps that belong to none of them. */
#ifndef ARCTALLY_TOOL_REBUILD_RUN_H
#define ARCTALLY_TOOL_REBUILD_RUN_H

#include "tool/package/job.h"

struct run {
    struct rebuild shared; /* for the steps of the run as a whole */
    struct table jobs;     /* struct rebuild */
    bool has_failed;       /* one of those steps has */
};

/* Creates the output folder. On failure, that of `shared` says why. */
bool run_open(struct run *run, struct rebuild_options *options);
/* Adds a job for an argument of the command. One that `is_selected` names a source package of the
   archive, and gets no second job. */
void run_add(struct run *run, const char *argument, bool is_selected);
/* Prints why the last of the run's own steps failed. */
void run_note_failure(struct run *run);
/* Removes the run's private files. Its log stays only if something has failed. */
void run_close(struct run *run);

#endif
