/* The start of a run in a profile directory, and the retirement of the one before. */
#ifndef ARCTALLY_LIB_STORE_RUN_START_H
#define ARCTALLY_LIB_STORE_RUN_START_H

#include "lib/base/text.h"

enum run_policy {
    RUN_JOIN,     /* add to the profile that is there */
    RUN_REPLACE,  /* move it to PATH.old first, unless one of its processes may be alive */
    RUN_DISPLACE, /* move it even then */
};

/* Creates the directory if need be, and returns it open, or -1 with failure->error set. The run
   counts as live until this process and its forks have died, called exec or begun another. */
int run_begin(const char *path, enum run_policy policy, struct failure *failure);
/* Closes the descriptor that run_begin has kept, once an arena shows that the run is live. */
void run_settle(void);
/* Ends this process's part in keeping the run live, but for its arena. */
void run_release(void);

/* Whether the profile is that of this MPI job, and has yet to see this rank. */
bool run_awaits_rank(const char *path, uint64_t job, uint64_t rank);

#endif
