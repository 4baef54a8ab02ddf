/* Readers of callgrind's format add up a function's incoming arcs to get its calls and its total
   time, and can't take an arc with no calls. This puts the figures on lines so that both sums are
   right. */
#ifndef ARCTALLY_CALLGRIND_COSTS_H
#define ARCTALLY_CALLGRIND_COSTS_H

#include "tool/model/model.h"

/* By each metric's own figure. A call has no instructions: no count says what it went on to run. */
struct events {
    uint64_t of[FIGURES];
};

/* The format's events are CPU time and the optional counts. */
bool is_event(const struct model *model, enum figure figure);

/* A line's own time, or its calls of one function with their time. */
struct line_cost {
    uint32_t function;
    uint32_t callee; /* NO_INDEX for its own time */
    uint64_t line, path_hash;
    const char *path;
    uint64_t calls;
    struct events events;
};

/* A table of struct line_cost, by function. Inlined copies have to be apart in the model. */
struct table callgrind_costs(const struct model *model);

#endif
