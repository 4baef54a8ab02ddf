/* Two profiles' functions, paired by name so that the builds may differ. */
#ifndef ARCTALLY_TOOL_MODEL_DIFF_H
#define ARCTALLY_TOOL_MODEL_DIFF_H

#include "model.h"
#include "tool/util/destination.h"

enum side { BEFORE, AFTER, SIDES };

struct change {
    const char *name, *module, *file;
    bool ran[SIDES];
    struct figures figures[SIDES];
};

struct diff {
    const struct model *models[SIDES];
    struct change *changes; /* by name, until they are sorted otherwise */
    size_t count;
    size_t left_out;            /* by the limit */
    uint32_t *change_of[SIDES]; /* for each function, until the changes are sorted; or NO_INDEX */
    const struct gate *gate;    /* or NULL */
};

struct diff diff_models(const struct model *before, const struct model *after);

bool is_changed(const struct change *change);

/* Unknown where only samples saw the function in a run. */
static inline bool has_call_counts(const struct change *change)
{
    return (change->figures[BEFORE].has_calls || !change->ran[BEFORE]) &&
           (change->figures[AFTER].has_calls || !change->ran[AFTER]);
}

static inline uint64_t distance_between(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

void write_diff_table(const struct destination *destination, const struct diff *diff);
void write_diff_json(const struct destination *destination, const struct diff *diff);

#endif
