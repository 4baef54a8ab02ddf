/* Lays a thread's stamps end to end. They overlap, since the runtime and an observer each round to
   their own samples, and a joined stamp fills only a part of its length. */
#ifndef ARCTALLY_TOOL_FINDINGS_SPANS_H
#define ARCTALLY_TOOL_FINDINGS_SPANS_H

#include "lib/base/table.h"
#include "lib/layout/times.h"

/* A stamp, or a part of one. */
struct stamp_span {
    uint64_t start_ns, end_ns; /* from the start of the run */
    uint64_t nanoseconds;      /* its length, less any small gap after it that it closes */
    const struct stamp *stamp;
};

/* A LIST of struct stamp_span, in order and with no overlap. Each stamp gets as much room as it
   stands for, within its own length and one sample more; what does not fit there is left out. */
struct table lay_out_stamps(struct zone *zone, const struct table *stamps, uint64_t run_start_ns);

#endif
