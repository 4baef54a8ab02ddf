/* What the commands share that wake running processes. */
#ifndef ARCTALLY_TOOL_CMD_SHARED_ATTACHING_H
#define ARCTALLY_TOOL_CMD_SHARED_ATTACHING_H

#include "options.h"
#include "tool/observe/process_choice.h"

/* -p, --tree, --cgroup and --all. It sets a struct process_choice. */
extern const struct syntax processes_syntax;

static inline bool selects_any(const struct process_choice *selection)
{
    return selection->pid_count || selection->takes_all || selection->cgroup;
}

/* Stores what a later reader could not find out, such as names and lines, and prints the profile's
   warnings. `classic_folder` is where gmon.out and mon.out go, or NULL. */
void complete_profile(const char *path, const char *classic_folder);

bool wants_classic_files(void);

#endif
