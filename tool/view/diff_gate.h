/* `diff --fail-over`: a verdict on call counts, which have none of timing's noise. */
#ifndef ARCTALLY_TOOL_VIEW_DIFF_GATE_H
#define ARCTALLY_TOOL_VIEW_DIFF_GATE_H

#include "tool/model/diff.h"

#include <stdio.h>

struct gate {
    double percent;
    uint64_t least_calls; /* a smaller growth passes */

    uint64_t calls[SIDES];
    bool is_total_over;
    /* Of the functions that are over the limit, and of the arcs that grew into them (or into any,
       if the total is over); the greatest growth first. */
    struct table functions, arcs;
};

/* Fills in the rest of `gate`. The changes must not be sorted yet. */
bool gate_judge(struct gate *gate, const struct diff *diff, struct error *error);

/* To standard error. Returns whether the gate is passed. */
bool gate_print_verdict(const struct gate *gate);
/* A member of the diff's object; it starts with a comma. */
void gate_write_json(FILE *out, const struct gate *gate);

#endif
