#include "firefox_samples.h"

#include "tool/util/memory.h"

enum { FINEST_GRAIN_NS = 1000000, MOST_ADDED_SAMPLES = 100000 };

uint64_t sample_grain(const struct tracks *tracks)
{
    uint64_t shown_ns = 0;

    EACH (const struct track, track, &tracks->all)
        EACH (const struct stamp_span, span, &track->spans)
            shown_ns += span->nanoseconds;
    return max_of(shown_ns / MOST_ADDED_SAMPLES,
                  max_of(FINEST_GRAIN_NS, tracks->model->profile->tally.summary.sample_period_ns));
}

static void add_point(struct table *samples, uint64_t time_ns, uint64_t weight_ns, uint32_t stack)
{
    add_record(samples, &(struct point_sample){time_ns, weight_ns, stack});
}

struct table point_samples(struct zone *zone, const struct tracks *tracks,
                           const struct track *track, uint64_t grain_ns)
{
    struct table samples = LIST(zone, struct point_sample);

    EACH (const struct stamp_span, span, &track->spans) {
        uint32_t stack = stack_of_span(tracks, span);
        uint64_t count = max_of(span->nanoseconds / grain_ns, 1),
                 weight = span->nanoseconds / count;
        bool is_last = table_index(&track->spans, span) + 1 == track->spans.count;
        for (uint64_t i = 0; i < count; i++)
            add_point(&samples, span->start_ns + i * weight,
                      i + 1 < count ? weight : span->nanoseconds - i * weight, stack);
        if (!is_last && span[1].start_ns == span->end_ns)
            continue;
        /* The viewer draws a sample as far as its neighbours, so a gap is fenced off on each side.
         */
        add_point(&samples, span->end_ns, 0, stack);
        add_point(&samples, span->end_ns, 0, NO_INDEX);
        if (!is_last)
            add_point(&samples, span[1].start_ns, 0, NO_INDEX);
    }
    return samples;
}
