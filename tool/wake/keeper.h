/* The process that wakes a selection of running ones, and looks after them until they sleep. It is
   in a session of its own, and puts them to sleep if the command that started it is killed. If it
   is killed itself, they run on, awake or asleep. */
#ifndef ARCTALLY_TOOL_WAKE_KEEPER_H
#define ARCTALLY_TOOL_WAKE_KEEPER_H

#include "lib/base/text.h"
#include "lib/store/run_start.h"
#include "tool/observe/process_choice.h"

struct keeper_plan {
    struct process_choice selection;
    const char *path;
    enum run_policy policy;
    unsigned rate; /* or 0 */
    bool counts_heap;
    /* It goes on by itself until `ctl sleep`, or as long as its processes run. */
    bool outlives_command;
    bool is_silent_once_ready;
    /* Called last, in the keeper, where all of the processes' files can be read. `were_awake` says
       that they have ended without being put to sleep. It may end the keeper. */
    void (*complete)(const struct keeper_plan *plan, bool were_awake);
    const void *context;
};

struct keeper {
    pid_t pid;
    int channel; /* it can be read once the processes have all ended */
};

/* Returns once the calls of all that can be woken count. */
bool keeper_start(struct keeper *keeper, const struct keeper_plan *plan, struct failure *failure);
/* Has it put them to sleep and complete the profile. The message is empty if it has said why not.
 */
bool keeper_finish(const struct keeper *keeper, struct failure *failure);

#endif
