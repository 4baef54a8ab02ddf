/* One sum of figures, by something other than the function. */
#ifndef ARCTALLY_GROUP_H
#define ARCTALLY_GROUP_H

#include "model.h"

struct group {
    uint64_t key[2]; /* for a CPU or a rank, the first is its number + 1, or 0 */
    const char *name;
    const char *region;                /* for a region, its path; else NULL */
    const struct total_thread *thread; /* for a thread or a process; else NULL */
    const struct snapshot *snapshot;   /* for a snapshot; else NULL */
    struct position
        position;           /* for a line, with the busiest function there; else its path is NULL */
    struct figures figures; /* a line's calls are those that it made */
    struct executions executions; /* of a line */
};

#endif
