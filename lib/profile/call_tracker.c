#include "call_tracker.h"

#include "lib/base/basics.h"
#include "lib/base/hash.h"
#include "lib/base/system.h"
#include "lib/layout/format.h"

/* So many samples in a row whose stacks could not be walked end no call. */
enum { MOST_CUT_OFF = 8 };

static uint32_t site_hash(const struct call_tracker *tracker, uint32_t level)
{
    return (uint32_t)hash_word(0, place_address(tracker->levels[level].site));
}

static bool is_shorter(const struct long_call *call, const struct long_call *than)
{
    return !than || call->elapsed_ns < than->elapsed_ns;
}

/* A site that has its fill gives up its own shortest call, so that a function whose calls are all
   long does not push out the rare long call of another. */
static struct long_call *take_record(struct call_shelf *shelf, uint32_t site)
{
    struct long_call *shortest = NULL, *shortest_of_site = NULL, *added = NULL;
    uint32_t count_of_site = 0;

    for (uint32_t i = 0; i < shelf->count; i++) {
        struct long_call *call = shelf->record_at(shelf->data, i);
        if (!call || !call->samples)
            return call;
        if (call->flags & CALL_IS_OPEN)
            continue;
        shortest = is_shorter(call, shortest) ? call : shortest;
        count_of_site += call->site == site;
        if (call->site == site && is_shorter(call, shortest_of_site))
            shortest_of_site = call;
    }
    if (count_of_site > LONGEST_CALLS_KEPT)
        return shortest_of_site;
    if (shelf->count < shelf->limit && (added = shelf->record_at(shelf->data, shelf->count)))
        shelf->count++;
    return added ? added : shortest;
}

static void set_levels(struct long_call *call, const struct call_tracker *tracker, uint32_t first,
                       uint32_t end)
{
    call->site = site_hash(tracker, end - 1);
    call->depth = end - 1;
    call->levels = end - first;
    for (uint32_t i = 0; i < CALL_SERIALS; i++)
        call->serials[i] = i < end - first ? (uint16_t)tracker->levels[end - 1 - i].testimony : 0;
}

/* The sightings are evenly spread over its time, and each other one goes when they are too many. */
static void add_sample(const struct open_call *open, const struct sighting_time *at)
{
    struct long_call *call = open->record;
    uint64_t total = call->nanoseconds + at->nanoseconds, stride = max_of(call->stride_ns, 1);
    uint32_t count = (uint32_t)min_of(call->sighting_count, CALL_SIGHTINGS);

    while (count * stride + stride / 2 < total && stride < UINT64_MAX / CALL_SIGHTINGS / 4) {
        if (count < CALL_SIGHTINGS) {
            call->sightings[count++] = at->frame;
            continue;
        }
        count /= 2;
        stride *= 2;
        for (uint32_t i = 0; i < count; i++)
            call->sightings[i] = call->sightings[2 * i + i % 2];
    }
    call->sighting_count = count;
    call->stride_ns = stride;
    call->nanoseconds = total;
    call->elapsed_ns = at->steady_ns - open->steady_start_ns;
    call->samples++;
}

static uint32_t open_end(const struct call_tracker *tracker)
{
    return tracker->open_count ? tracker->open[tracker->open_count - 1].end : 0;
}

/* The calls from the last open one's end up to `end` have been there since the sighting `first`. */
static void open_calls(struct call_tracker *tracker, struct call_shelf *shelf, uint32_t end,
                       const struct sighting_time *first, uint64_t period_ns)
{
    uint32_t start = open_end(tracker);
    struct long_call *call = end > start && tracker->open_count < MOST_OPEN_CALLS
                                 ? take_record(shelf, site_hash(tracker, end - 1))
                                 : NULL;
    if (!call)
        return;
    *call = (struct long_call){.start_ns = first->time_ns - first->nanoseconds + period_ns / 2,
                               .stride_ns = period_ns / 2,
                               .origin = first->origin,
                               .tid = first->tid,
                               .flags = CALL_IS_OPEN | shelf->flags};
    set_levels(call, tracker, start, end);
    tracker->open[tracker->open_count] =
        (struct open_call){call, first->steady_ns - first->nanoseconds, end};
    add_sample(&tracker->open[tracker->open_count++], first);
}

/* The calls from level `lasting` on have ended. */
static void close_from(struct call_tracker *tracker, struct call_shelf *shelf, uint32_t lasting)
{
    while (open_end(tracker) > lasting) {
        struct open_call *open = &tracker->open[--tracker->open_count];
        uint32_t start = open_end(tracker);
        if (start >= lasting) {
            open->record->flags &= ~CALL_IS_OPEN;
            continue;
        }
        struct long_call *ended = take_record(shelf, open->record->site);
        if (ended) {
            *ended = *open->record;
            ended->flags &= ~CALL_IS_OPEN;
            set_levels(ended, tracker, lasting, open->end);
        }
        set_levels(open->record, tracker, start, open->end = lasting);
        tracker->open_count++;
    }
}

void close_calls(struct call_tracker *tracker)
{
    close_from(tracker, NULL, 0);
    tracker->level_count = 0;
}

static uint64_t site_at_level(const struct call_sighting *sighting, uint32_t level)
{
    return sighting->places[sighting->depth - 1 - level];
}

static uint64_t testimony_at(const struct call_sighting *sighting, uint32_t level)
{
    return sighting->testimony(sighting->data, site_at_level(sighting, level),
                               site_at_level(sighting, level + 1));
}

/* How many of the last sighting's calls are known to have lasted. */
static uint32_t count_lasting(const struct call_tracker *tracker,
                              const struct call_sighting *sighting, uint32_t level_count)
{
    uint32_t alike = 0;

    while (alike < min_of(level_count, tracker->level_count) && sighting->root == tracker->root &&
           tracker->levels[alike].site == site_at_level(sighting, alike))
        alike++;
    while (alike && !sighting->has_not_run &&
           !(tracker->levels[alike - 1].testimony &&
             tracker->levels[alike - 1].testimony == testimony_at(sighting, alike - 1)))
        alike--;
    return alike;
}

static bool was_cleared(const struct call_tracker *tracker)
{
    for (uint32_t i = 0; i < tracker->open_count; i++)
        if (!tracker->open[i].record->samples || !tracker->open[i].record->levels)
            return true;
    return false;
}

/* Between two samples that follow closely, the thread may have done nothing but take them. */
static bool shows_nothing(struct call_tracker *tracker, const struct call_sighting *sighting)
{
    return (sighting->is_by_signal &&
            tracker->unplaced_ns + sighting->at.nanoseconds < sighting->period_ns / 4 * 3) ||
           (site_at_level(sighting, 0) == PLACE_CUT_OFF &&
            tracker->levels[0].site != PLACE_CUT_OFF && tracker->cut_off_count++ < MOST_CUT_OFF);
}

void track_calls(struct call_tracker *tracker, struct call_shelf *shelf,
                 const struct call_sighting *sighting)
{
    uint32_t level_count = (uint32_t)min_of(sighting->depth - 1, MOST_TRACKED_LEVELS);
    struct sighting_time at = sighting->at;

    if (was_cleared(tracker))
        close_calls(tracker);
    if (tracker->level_count && shows_nothing(tracker, sighting)) {
        tracker->unplaced_ns += at.nanoseconds;
        return;
    }
    uint32_t lasting = count_lasting(tracker, sighting, level_count);
    close_from(tracker, shelf, lasting);
    open_calls(tracker, shelf, lasting, &tracker->last, sighting->period_ns);
    at.nanoseconds += tracker->unplaced_ns;
    for (uint32_t i = 0; i < tracker->open_count; i++)
        add_sample(&tracker->open[i], &at);

    for (uint32_t i = sighting->has_not_run ? lasting : 0; i < level_count; i++)
        tracker->levels[i] = (struct level){site_at_level(sighting, i), testimony_at(sighting, i)};
    tracker->level_count = level_count;
    tracker->root = sighting->root;
    tracker->unplaced_ns = tracker->cut_off_count = 0;
    if (sighting->is_one_stay)
        open_calls(tracker, shelf, level_count, &sighting->at, sighting->period_ns);
    /* A sample that was late may stand for time from before its calls began. */
    tracker->last = sighting->at;
    tracker->last.nanoseconds = min_of(sighting->at.nanoseconds, sighting->period_ns);
}
