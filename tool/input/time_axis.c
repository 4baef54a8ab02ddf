#include "time_axis.h"

#include "lib/base/span.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"

#include <inttypes.h>

/* A sample that is joined with so many others has lost much of its time. */
enum { THINNED_SAMPLES = 8 };
/* Less is only what came after the last samples. */
enum { LEAST_UNSAMPLED_PERIODS = 3 };

uint64_t start_of_run(const struct tally *tally)
{
    uint64_t start = UINT64_MAX;

    EACH (const struct tally_module, module, &tally->modules)
        start = module->started_ns ? min_of(start, module->started_ns) : start;
    if (start == UINT64_MAX)
        EACH (const struct stamp, stamp, &tally->stamps)
            start = min_of(start, stamp_start(stamp));
    return start == UINT64_MAX ? 0 : start;
}

uint64_t end_of_stamps(const struct tally *tally)
{
    uint64_t end = 0;

    EACH (const struct stamp, stamp, &tally->stamps)
        end = max_of(end, stamp->end_ns);
    return end;
}

static bool has_stamps(const struct total_frame *frame)
{
    return frame->use == FRAME_OF_CPU || frame->use == FRAME_OF_WAIT;
}

/* Counts have no time, and stay whole. Live bytes are chosen by when they were allocated. */
static struct share untimed_share(const struct tally *tally, uint32_t thread, struct share share,
                                  const void *data)
{
    const struct total_frame *frame = tally_frame(tally, share.row);
    const struct span *kept = data;

    (void)thread;
    if (has_stamps(frame) || (frame->use == FRAME_OF_LIVE_BYTES &&
                              (frame->cause < kept->start || frame->cause >= kept->end)))
        share.count = share.samples = 0;
    return share;
}

/* Returns the longest of those that stand for many samples. */
static uint64_t keep_stamps(struct tally *tally, struct span kept)
{
    uint32_t count = 0;
    uint64_t coarsest = 0;

    EACH (const struct stamp, whole, &tally->stamps) {
        struct stamp stamp = *whole;
        uint64_t start = max_of(stamp_start(whole), kept.start),
                 end = min_of(whole->end_ns, kept.end);
        struct total_frame frame = *tally_frame(tally, whole->frame);
        if (start >= end)
            continue;
        stamp.end_ns = end;
        stamp.length_ns = end - start;
        frame.thread = stamp.origin;
        frame.nanoseconds = stamp.nanoseconds =
            in_proportion(whole->nanoseconds, end - start, whole->length_ns);
        frame.samples = stamp.samples =
            (uint32_t)(in_proportion(2 * (uint64_t)whole->samples, end - start, whole->length_ns) +
                       1) /
            2;
        if (frame.use == FRAME_OF_CPU && whole->samples >= THINNED_SAMPLES)
            coarsest = max_of(coarsest, whole->length_ns);
        tally_add_frame(tally, frame);
        *(struct stamp *)table_at(&tally->stamps, count++) = stamp;
    }
    tally->stamps.count = count;
    return coarsest;
}

static void keep_long_calls(struct table *calls, struct span kept)
{
    uint32_t count = 0;

    EACH (const struct long_call, call, calls)
        if (call->start_ns < kept.end && call->start_ns + call->elapsed_ns > kept.start)
            *(struct long_call *)table_at(calls, count++) = *call;
    calls->count = count;
}

static void shorten_recording(struct tally *tally, uint64_t length_ns)
{
    uint64_t whole_ns = tally_measure(tally, MEASURE_ELAPSED_NS);

    EACH (struct total_measure, row, &tally->measures)
        if (row->measure == MEASURE_ELAPSED_NS || row->measure == MEASURE_LOOKS)
            row->count = in_proportion(row->count, length_ns, whole_ns);
}

uint64_t unsampled_time(const struct tally *tally)
{
    uint64_t sum = 0;

    EACH (const struct total_frame, frame, &tally->frames)
        sum +=
            frame->use == FRAME_OF_CPU && frame->place == PLACE_UNSAMPLED ? frame->nanoseconds : 0;
    return sum;
}

static bool has_samples(const struct tally *tally)
{
    EACH (const struct total_frame, frame, &tally->frames)
        if (frame->samples && has_stamps(frame))
            return true;
    return false;
}

bool apply_time_axis(struct profile *profile, struct failure *failure)
{
    struct tally *tally = &profile->tally;
    struct stretch_of_time stretch = profile->request.stretch;
    uint64_t start = profile->start_ns = start_of_run(tally),
             end = max_of(start, end_of_stamps(tally));

    if (!(profile->request.needs & NEEDS_TIMES))
        return true;
    EACH (const struct total_frame, frame, &tally->frames)
        end = frame->use == FRAME_OF_LIVE_BYTES ? max_of(end, frame->cause + 1) : end;
    if (!tally->stamps.count && has_samples(tally))
        return fail(failure,
                    "%s: its samples have no time stamps; record it again with this release",
                    profile->path);
    if (tally->summary.losses[LOSS_TIMES])
        profile_warn(profile,
                     "threads whose later samples have no time stamps, since the profile could not "
                     "grow or a sandbox hid the clock: %" PRIu64,
                     tally->summary.losses[LOSS_TIMES]);
    if (!stretch.since && !stretch.until)
        return true;
    if (stretch.since >= end - start && tally->stamps.count)
        return fail(failure, "%s: --since is past its last sample, at %s s", profile->path,
                    format_in(&tally->zone, "%.3f", in_seconds(end - start)));

    struct span kept = {start + stretch.since,
                        stretch.until ? min_of(end, start + stretch.until) : end};
    uint64_t unsampled_ns = unsampled_time(tally);
    keep_whole_times(profile);
    tally_revise_frames(tally, untimed_share, &kept);
    uint64_t coarsest = keep_stamps(tally, kept);
    keep_long_calls(&tally->long_calls, kept);
    shorten_recording(tally, kept.end - min_of(kept.end, kept.start));
    profile_warn(profile, "--since and --until choose among samples and waits; counts have no "
                          "time, and are those of the whole run");
    unsampled_ns = excess_over(unsampled_ns, unsampled_time(tally));
    if (unsampled_ns >= LEAST_UNSAMPLED_PERIODS * max_of(tally->summary.sample_period_ns, 1))
        profile_warn(
            profile,
            "%.3f s of the run's CPU time is <unsampled>, belongs to no stretch, and is left out",
            in_seconds(unsampled_ns));
    if (coarsest)
        profile_warn(profile,
                     "older samples have been thinned out, so in this stretch one stack stands for "
                     "up to %.3f s",
                     in_seconds(coarsest));
    return true;
}
