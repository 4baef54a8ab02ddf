/* A function that leaves by a tail call leaves no frame. The counted calls tell which functions lay
   between a frame and its parent. */
#ifndef ARCTALLY_TAIL_CALLS_H
#define ARCTALLY_TAIL_CALLS_H

#include "tool/input/profile.h"

enum { MOST_TAIL_PATHS = 8 };

/* A series of tail calls. It is empty where the parent called the frame's function itself. A plain
   function's jump is among them as a call with no site and no count. */
struct tail_path {
    uint32_t first_call, call_count; /* in the restorer's `calls` */
    double share;
};

/* The ways from one call site to one function, the likeliest first. Their shares add up to 1. */
struct tail_paths {
    uint32_t count;
    struct tail_path paths[MOST_TAIL_PATHS];
};

struct restored_calls {
    struct table calls;     /* const struct call * */
    struct table ways;      /* struct tail_paths */
    uint32_t *way_of_frame; /* an index into `ways`, or NO_INDEX where nothing lay between */
};

static inline const struct call *call_on(const struct restored_calls *restored,
                                         const struct tail_path *path, size_t step)
{
    return *(const struct call **)table_at(&restored->calls, path->first_call + step);
}

/* `frame_functions` has the function of each of the tally's frames. */
struct restored_calls restore_tail_calls(const struct profile *profile,
                                         const uint32_t *frame_functions, struct zone *zone);

#endif
