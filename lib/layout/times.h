/* When things happened: samples with their times, and single calls that lasted for several samples.
   Arenas and totals have the same records. In an arena a frame is one of the lane's, and an origin
   is a region's reference / ARENA_ALIGNMENT. In a total they are indexes of a timed frame and a
   thread. Times count from 1970. */
#ifndef ARCTALLY_LIB_LAYOUT_TIMES_H
#define ARCTALLY_LIB_LAYOUT_TIMES_H

#include <stdint.h>

/* One sample, or several in a row, for which the stack of one of them stands. */
struct stamp {
    uint64_t end_ns, length_ns;
    uint64_t nanoseconds; /* the time within that which its samples stand for; 0 if it is free */
    uint32_t samples;
    uint32_t frame, origin, tid;
};

static inline uint64_t stamp_start(const struct stamp *stamp)
{
    return stamp->end_ns > stamp->length_ns ? stamp->end_ns - stamp->length_ns : 0;
}

enum { CALL_SIGHTINGS = 32, CALL_SERIALS = 32 };

enum long_call_flag {
    CALL_IS_OPEN = 1 << 0,     /* it was not seen to end */
    CALL_IS_OF_WAITS = 1 << 1, /* an observer saw it while it was blocked */
};

/* Calls, one inside the other, that the same samples have fallen in. */
struct long_call {
    uint64_t elapsed_ns, start_ns;
    uint64_t nanoseconds; /* what its samples stand for */
    uint64_t stride_ns;   /* of that time, from one of the sightings to the next */
    uint32_t samples;     /* 0 if it is free */
    uint32_t origin, tid;
    uint32_t site; /* a hash of the innermost call's address */
    /* The innermost call was made by the frame that has `depth` callers. */
    uint32_t depth, levels;
    uint32_t flags;
    uint32_t sighting_count;
    uint32_t sightings[CALL_SIGHTINGS]; /* frames */
    /* From the innermost call outwards, the low bits of a counter that numbers it, or 0. */
    uint16_t serials[CALL_SERIALS];
};

/* Of the calls from one site, whoever drops some keeps at least so many of the longest. */
enum { LONGEST_CALLS_KEPT = 127 };

#endif
