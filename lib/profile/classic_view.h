/* One module's calls and time, at the addresses where gprof and prof will find the right names. */
#ifndef ARCTALLY_LIB_PROFILE_CLASSIC_VIEW_H
#define ARCTALLY_LIB_PROFILE_CLASSIC_VIEW_H

#include "calls.h"

/* Both readers work in units of this many bytes. */
enum { BIN_BYTES = 2 };

struct classic_arc {
    uint64_t to, from;
    uint64_t count;
};

struct classic_bin {
    uint64_t address; /* a multiple of BIN_BYTES */
    uint64_t nanoseconds;
    uint64_t function_start, function_end; /* the bins that its function owns */
};

struct classic_view {
    struct zone *zone;
    uint64_t text_start, text_end;
    struct table arcs; /* struct classic_arc; sorted */
    struct table bins; /* struct classic_bin; sorted */
};

void classic_view_init(struct classic_view *view, struct zone *zone, uint64_t text_start,
                       uint64_t text_end);
/* Adds time at `address`, or as near to it as the function's own bins allow. */
void classic_view_add_time(struct classic_view *view, uint64_t function, uint64_t function_size,
                           uint64_t address, uint64_t nanoseconds);
void classic_view_sort(struct classic_view *view);

/* `module` has to have a description. */
void classic_view_of_module(struct classic_view *view, const struct call_graph *graph,
                            uint32_t module);

/* The ticks of each bin at `rate` per second, rounded so that each function's sum is right; or
   NULL if memory ran out. */
uint64_t *classic_view_ticks(const struct classic_view *view, uint64_t rate);

#endif
