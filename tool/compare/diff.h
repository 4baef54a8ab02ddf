/* Two profiles' functions, paired by name so that the builds may differ. */
#ifndef ARCTALLY_TOOL_COMPARE_DIFF_H
#define ARCTALLY_TOOL_COMPARE_DIFF_H

#include "tool/model/model.h"

enum side { BEFORE, AFTER, SIDES };

struct change {
    const char *name, *module, *file;
    const struct function *function; /* as it is after, if it ran then */
    bool ran[SIDES];
    struct figures figures[SIDES];
};

struct diff {
    const struct model *models[SIDES];
    struct change *changes; /* by name, until they are sorted otherwise */
    size_t count;
    size_t left_out;            /* by the limit */
    struct figures measured;    /* says which figures both have */
    uint32_t *change_of[SIDES]; /* for each function, until the changes are sorted; or NO_INDEX */
};

struct diff diff_models(const struct model *before, const struct model *after);

struct figures size_of_change(const struct change *change);
bool is_changed(const struct change *change);

/* A count's change is unknown where only samples saw the function in a run. */
static inline bool is_change_known(const struct change *change, enum figure figure)
{
    return (is_known(&change->figures[BEFORE], figure) || !change->ran[BEFORE]) &&
           (is_known(&change->figures[AFTER], figure) || !change->ran[AFTER]);
}

#endif
