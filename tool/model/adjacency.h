/* The arcs into and out of each function, and the cycles that they form. */
#ifndef ARCTALLY_TOOL_MODEL_ADJACENCY_H
#define ARCTALLY_TOOL_MODEL_ADJACENCY_H

#include "model.h"

/* Function f's arcs are arcs[starts[f]] up to arcs[starts[f + 1]], the most time first. */
struct adjacency {
    const struct arc **arcs;
    size_t *starts;
};

enum direction { CALLERS, CALLEES };

struct adjacency adjacency_of(const struct model *model, enum direction direction);

/* Each function's cycle, counting from 0, or NO_INDEX. Calling itself makes no cycle. */
uint32_t *find_cycles(const struct model *model, const struct adjacency *callees,
                      size_t *cycle_count);

#endif
