/* Which processes a recording takes in. Their children that start meanwhile always follow. */
#ifndef ARCTALLY_TOOL_OBSERVE_PROCESS_CHOICE_H
#define ARCTALLY_TOOL_OBSERVE_PROCESS_CHOICE_H

#include "lib/base/table.h"

#include <stdbool.h>
#include <sys/types.h>

struct process_choice {
    const pid_t *pids;
    size_t pid_count;
    bool takes_descendants, takes_all;
    const char *cgroup; /* its folder, or NULL */
    /* For a command that is started: a variable and its value, by which an orphan is known. */
    const char *mark;
    pid_t command; /* otherwise arctally's own, which is left out with its children */
};

static inline bool is_one_process(const struct process_choice *selection)
{
    return selection->pid_count == 1 && !selection->takes_descendants && !selection->takes_all &&
           !selection->cgroup;
}

/* The folder of a cgroup that is given by it, or as /proc/PID/cgroup names it; or NULL. */
char *cgroup_folder(const char *name);
/* The processes in it and in those below: a LIST of uint64_t. */
struct table cgroup_members(const char *folder, struct zone *zone);

#endif
