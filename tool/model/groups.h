/* A model's figures, added up by something other than the function. */
#ifndef ARCTALLY_TOOL_MODEL_GROUPS_H
#define ARCTALLY_TOOL_MODEL_GROUPS_H

#include "group.h"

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
