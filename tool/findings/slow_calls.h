/* Single calls that lasted for several samples, and which of them stand out. */
#ifndef ARCTALLY_TOOL_FINDINGS_SLOW_CALLS_H
#define ARCTALLY_TOOL_FINDINGS_SLOW_CALLS_H

#include "tool/model/model.h"

/* The runtime's samples and an observer's may both have seen a call. */
enum { SEEN_RUNNING, SEEN_BLOCKED, WAYS_SEEN };

struct single_call {
    uint32_t function;
    uint32_t node; /* the function's, on one of its sampled stacks */
    uint32_t thread, tid;
    uint64_t start_ns; /* since 1970 */
    uint64_t elapsed_ns;
    const struct long_call *records[WAYS_SEEN]; /* either may be NULL */
    uint64_t site;                              /* a place */
    struct table cpu_waits; /* struct stamp: those of its thread, in the whole run */
    uint16_t serial;
    /* The calls that it is compared with. For a recursive function, those that start a recursion.
     */
    uint64_t peer_count;
    uint64_t usual_ns;
    bool stands_out;
    bool is_by_pointer; /* its function is called through one, as the handler of a request often is
                         */
    bool is_most_of_run;
    bool is_listed; /* it stands out, or fills a call that does */
};

static inline uint64_t time_of_call(const struct single_call *call, unsigned way)
{
    return call->records[way] ? call->records[way]->nanoseconds : 0;
}

/* Of real functions, the longest first, and of equal ones the outermost. An inner round of a
   recursion is left out. A LIST of struct single_call, which is empty unless the profile keeps
   times. */
struct table find_single_calls(const struct model *model);

/* Where much of a call's time went. */
struct call_part {
    uint32_t node;  /* NO_INDEX if that is the called function's own code */
    uint64_t cause; /* if it waited there; else 0 */
    uint64_t nanoseconds;
};

struct call_part main_part_of(const struct model *model, const struct single_call *call);

/* No sighting falls in the time that a call waits for a CPU. A LIST of struct stamp, each with only
   the time that lies within the call. */
struct table cpu_waits_in(const struct single_call *call, struct zone *zone);

/* One of each nest of calls that stand out together: the one whose function says most about it.
   Those that were mostly idle, or most of the run, come last. A LIST of const struct single_call *.
 */
struct table leading_calls(const struct model *model, const struct table *calls,
                           const bool *is_selected);

#endif
