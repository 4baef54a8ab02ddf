/* Follows one thread's calls from sample to sample, and keeps the longest. If a call's witnesses
   have not changed since the last sample, that call has lasted, and so have all those around it.

   Another process may clear the records at any moment, so nothing in them is trusted. */
#ifndef ARCTALLY_LIB_PROFILE_CALL_TRACKER_H
#define ARCTALLY_LIB_PROFILE_CALL_TRACKER_H

#include "lib/layout/times.h"

#include <stdbool.h>
#include <stddef.h>

enum { MOST_OPEN_CALLS = 32, MOST_TRACKED_LEVELS = 512 };

/* The records, which several trackers may share. None of them ever moves. */
struct call_shelf {
    uint32_t count, limit;
    /* With an index of `count`, this adds a record; or returns NULL. */
    struct long_call *(*record_at)(void *data, uint32_t index);
    void *data;
    uint32_t flags; /* for each record */
};

struct sighting_time {
    uint64_t time_ns, steady_ns; /* since 1970, and on a clock that is never set */
    uint64_t nanoseconds;        /* that it stands for */
    uint32_t frame, origin, tid;
};

struct call_sighting {
    struct sighting_time at;
    const uint64_t *places; /* the innermost first */
    size_t depth;
    uint64_t root;      /* tells stacks apart, such as those of fibers */
    uint64_t period_ns; /* between sightings, as a rule */
    bool is_one_stay;   /* all its time was spent in this very call, in the kernel */
    bool is_by_signal;  /* the thread has taken it itself */
    bool has_not_run;   /* since the last sighting */
    /* What the witnesses of the call from `site` to the code at `callee` say now, or 0. */
    uint64_t (*testimony)(void *data, uint64_t site, uint64_t callee);
    void *data;
};

/* Zeroed, it has seen nothing. */
struct call_tracker {
    struct sighting_time last;
    uint64_t root, unplaced_ns;
    uint32_t level_count, open_count, cut_off_count;
    /* The outermost first. Each takes in the levels from the end of the one before. */
    struct open_call {
        struct long_call *record;
        uint64_t steady_start_ns;
        uint32_t end;
    } open[MOST_OPEN_CALLS];
    struct level {
        uint64_t site, testimony;
    } levels[MOST_TRACKED_LEVELS];
};

void track_calls(struct call_tracker *tracker, struct call_shelf *shelf,
                 const struct call_sighting *sighting);
/* Takes all its calls to have ended. */
void close_calls(struct call_tracker *tracker);

#endif
