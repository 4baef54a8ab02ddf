/* What the heap's figures say. */
#ifndef ARCTALLY_TOOL_FINDINGS_HEAP_H
#define ARCTALLY_TOOL_FINDINGS_HEAP_H

#include "tool/model/groups.h"

/* A LIST of struct group: the program's own lines that have allocated, with their figures at the
   top, and the most of `metric` first. The model has to have lines. */
struct table allocating_lines(const struct model *model, const bool *is_selected,
                              enum figure metric);

/* From this time on, counted from the start of the run, all heaps together held at most so much. */
struct heap_step {
    uint64_t time_ns, bytes;
};

/* A LIST of those, in order. A log has none, and nor has a part of a run. */
struct table heap_curve(const struct model *model);

/* Whether the profile has one whole heap; if so, gives the time of its peak. */
bool find_peak_time(const struct model *model, uint64_t *time_ns);

/* Whether the leaked bytes are those that a part of the run has added. */
bool shows_heap_growth(const struct model *model);

#endif
