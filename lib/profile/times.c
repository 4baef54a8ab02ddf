#include "times.h"

#include "call_tracker.h"
#include "lib/base/hash.h"
#include "lib/base/system.h"

void join_stamps(struct stamp *earlier, const struct stamp *later)
{
    uint64_t sum = earlier->nanoseconds + later->nanoseconds;
    uint64_t start = earlier->nanoseconds ? min_of(stamp_start(earlier), stamp_start(later))
                                          : stamp_start(later);
    uint64_t end = max_of(earlier->end_ns, later->end_ns);
    struct stamp joined =
        sum && hash_word(later->end_ns, sum) % sum < later->nanoseconds ? *later : *earlier;

    if (!later->nanoseconds)
        return;
    joined.end_ns = end;
    joined.length_ns = end - start;
    joined.nanoseconds = sum;
    joined.samples = earlier->samples + later->samples;
    *earlier = joined;
}

/* Only where that is not enough, as with countless short processes, are different threads' stamps
 * joined. */
enum { COARSEST_BY_THREAD = 32 };

void thin_stamps(struct table *stamps, size_t limit)
{
    struct latest {
        uint32_t origin, tid;
        uint32_t number; /* the index + 1 of its latest stamp */
    };

    for (size_t fineness = limit; stamps->count > limit && fineness; fineness /= 2) {
        struct zone scratch = {0};
        struct table latest = KEYED_TABLE(&scratch, struct latest, number);
        uint32_t kept = 0;
        table_sort(stamps);
        struct stamp *all = stamps->records;
        uint64_t newest = all[stamps->count - 1].end_ns;
        for (uint32_t i = 0; i < stamps->count; i++) {
            struct latest *own = table_intern(
                &latest, (uint32_t[]){all[i].origin,
                                      fineness > limit / COARSEST_BY_THREAD ? all[i].tid : 0});
            if (own && own->number &&
                all[i].end_ns - stamp_start(&all[own->number - 1]) <=
                    (newest - all[i].end_ns) / fineness) {
                join_stamps(&all[own->number - 1], &all[i]);
                continue;
            }
            all[kept++] = all[i];
            if (own)
                own->number = kept;
        }
        stamps->count = kept;
        zone_release(&scratch);
    }
}

void thin_long_calls(struct table *calls, size_t limit)
{
    struct site_count {
        uint64_t site;
        uint32_t count;
    };
    struct zone scratch = {0};
    struct table sites = KEYED_TABLE(&scratch, struct site_count, count);
    size_t kept = 0;

    if (calls->count <= limit)
        return;
    table_sort(calls);
    struct long_call *all = calls->records;
    for (size_t i = calls->count; i-- > 0;) {
        struct site_count *site = table_intern(&sites, &(uint64_t){all[i].site});
        bool is_kept = kept < limit && site && site->count++ <= LONGEST_CALLS_KEPT;
        all[i].samples = is_kept ? all[i].samples : 0;
        kept += is_kept;
    }
    kept = 0;
    for (size_t i = 0; i < calls->count; i++)
        if (all[i].samples)
            all[kept++] = all[i];
    calls->count = (uint32_t)kept;
    zone_release(&scratch);
}

void copy_stamps(struct table *to, const struct stamp *stamps, size_t count,
                 const struct renumbering *numbers)
{
    for (size_t i = 0; i < count; i++) {
        struct stamp stamp = stamps[i];
        if (stamp.nanoseconds &&
            (stamp.origin = numbers->origin(numbers->data, stamp.origin)) != NO_INDEX &&
            (stamp.frame = numbers->frame(numbers->data, stamp.frame)) != NO_INDEX)
            table_append(to, &stamp, 1);
    }
}

void copy_long_calls(struct table *to, const struct long_call *calls, size_t count,
                     const struct renumbering *numbers)
{
    for (size_t i = 0; i < count; i++) {
        struct long_call call = calls[i];
        bool is_wanted = call.samples && call.sighting_count - 1 < CALL_SIGHTINGS &&
                         call.levels - 1 <= call.depth && call.depth < MOST_TRACKED_LEVELS &&
                         (call.origin = numbers->origin(numbers->data, call.origin)) != NO_INDEX;
        for (size_t j = 0; is_wanted && j < CALL_SIGHTINGS; j++) {
            call.sightings[j] =
                j < call.sighting_count ? numbers->frame(numbers->data, call.sightings[j]) : 0;
            is_wanted = call.sightings[j] != NO_INDEX;
        }
        if (is_wanted)
            table_append(to, &call, 1);
    }
}

static uint32_t same_origin(void *data, uint32_t origin)
{
    (void)data;
    return origin;
}

static uint32_t listed_frame(void *indexes, uint32_t frame)
{
    return ((const uint32_t *)indexes)[frame];
}

struct timed_tables list_times(struct tally *tally)
{
    struct zone *zone = &tally->zone;
    struct timed_tables tables = {LIST(zone, struct total_frame), LIST(zone, struct stamp),
                                  LIST(zone, struct long_call)};
    const struct total_frame *frames = tally->frames.records;
    /* First whether each frame is needed, and then its new index. */
    uint32_t *indexes = tally->stamps.count || tally->long_calls.count
                            ? zone_take(zone, tally->frames.count, sizeof *indexes)
                            : NULL;

    if (!indexes)
        return tables;
    EACH (const struct stamp, stamp, &tally->stamps)
        indexes[stamp->frame] = true;
    EACH (const struct long_call, call, &tally->long_calls)
        for (size_t i = 0; i < call->sighting_count; i++)
            indexes[call->sightings[i]] = true;
    for (size_t i = tally->frames.count; i-- > 0;)
        if (indexes[i] && frames[i].parent != NO_INDEX)
            indexes[frames[i].parent] = true;
    for (size_t i = 0; i < tally->frames.count; i++) {
        struct total_frame frame = frames[i];
        if (!indexes[i])
            continue;
        frame.parent = frame.parent == NO_INDEX ? NO_INDEX : indexes[frame.parent];
        frame.nanoseconds = frame.samples = 0;
        indexes[i] = tables.frames.count;
        table_append(&tables.frames, &frame, 1);
    }
    const struct renumbering numbers = {same_origin, listed_frame, indexes};
    copy_stamps(&tables.stamps, tally->stamps.records, tally->stamps.count, &numbers);
    copy_long_calls(&tables.long_calls, tally->long_calls.records, tally->long_calls.count,
                    &numbers);
    return tables;
}
