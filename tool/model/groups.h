/* A model's figures, added up by something other than the function. */
#ifndef ARCTALLY_TOOL_MODEL_GROUPS_H
#define ARCTALLY_TOOL_MODEL_GROUPS_H

#include "model.h"

/* One sum of figures. */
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

enum grouping {
    BY_FUNCTION,
    BY_MODULE,
    BY_FILE,
    BY_THREAD,
    BY_CPU,
    BY_PROCESS,
    BY_SNAPSHOT,
    BY_REGION,
    BY_RANK,
    BY_LINE,
};

/* Indexed by grouping; ends with NULL. */
extern const char *const grouping_names[];

/* Adds to a request what that grouping needs of the profile. */
void request_grouping(struct profile_request *request, enum grouping grouping);

/* A table of struct group, of what the functions marked in `is_selected` did. */
struct table make_groups(const struct model *model, enum grouping grouping,
                         const bool *is_selected);

#endif
