/* The note that a finished package leaves in the output folder, so that a later run can skip it. */
#ifndef ARCTALLY_TOOL_BUILD_REBUILD_RESUME_H
#define ARCTALLY_TOOL_BUILD_REBUILD_RESUME_H

#include "rebuild_job.h"

/* Changes with the source, with the options that shape the packages, and with the plugin. */
uint64_t resume_key(const struct rebuild *job);

/* Fills in the outcome, if the note has this key and its packages are still there. */
bool resume_load(struct rebuild *job, uint64_t key);
bool resume_save(struct rebuild *job, uint64_t key);
void resume_forget(const struct rebuild *job);

#endif
