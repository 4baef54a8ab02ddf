/* A track's spans as the Firefox Profiler's samples, which have a weight but no length. */
#ifndef ARCTALLY_TOOL_TIMELINE_FIREFOX_SAMPLES_H
#define ARCTALLY_TOOL_TIMELINE_FIREFOX_SAMPLES_H

#include "tracks.h"

struct point_sample {
    uint64_t time_ns, weight_ns;
    uint32_t stack; /* or NO_INDEX, where nothing is known */
};

/* The most time that one sample should stand for. A selection counts only the samples that start
   in it, so a long wait needs many. */
uint64_t sample_grain(const struct tracks *tracks);
/* A LIST of struct point_sample. */
struct table point_samples(struct zone *zone, const struct tracks *tracks,
                           const struct track *track, uint64_t grain_ns);

#endif
