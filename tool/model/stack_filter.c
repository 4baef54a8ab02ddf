#include "stack_filter.h"

#include "build.h"
#include "lib/base/hash.h"
#include "tool/symbols/patterns.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"

enum { IN_FOCUS = 1 << 0, IGNORED = 1 << 1 };

/* Several ways by tail calls can share a frame's time, and only some of them be kept. */
struct kept_part {
    uint64_t kept, whole;
};

static bool mark_functions(const struct model *model, const struct table *patterns, uint8_t mark,
                           uint8_t *marks, bool may_miss, struct failure *failure)
{
    EACH (const char *const, pattern, patterns) {
        bool is_met = false;
        for (size_t i = 0; i < model->function_count; i++)
            if (name_matches(model->functions[i].name, *pattern) ||
                name_matches(model->functions[i].source_name, *pattern)) {
                marks[i] |= mark;
                is_met = true;
            }
        if (!is_met && may_miss)
            profile_warn(model->profile, "no function that ran matches '%s'", *pattern);
        else if (!is_met)
            return fail(failure, "%s: no function that ran matches '%s'", model->profile->path,
                        *pattern);
    }
    return true;
}

static struct share kept_share(const struct tally *tally, uint32_t thread, struct share share,
                               const void *parts)
{
    struct kept_part part = ((const struct kept_part *)parts)[share.row];

    (void)tally, (void)thread;
    share.count = part.kept ? in_proportion(share.count, part.kept, part.whole) : 0;
    share.samples = part.kept ? in_proportion(share.samples, part.kept, part.whole) : 0;
    return share;
}

/* A holder's stack explains other threads' waits, and so is kept as far as those are. */
static void keep_holders(const struct tally *tally, struct kept_part *parts, struct zone *scratch)
{
    struct lock_part {
        uint64_t kind, object;
        struct kept_part part;
    };
    struct table locks = KEYED_TABLE(scratch, struct lock_part, part);

    for (int is_holder = 0; is_holder < 2; is_holder++)
        EACH (const struct total_frame, frame, &tally->frames) {
            struct kept_part *part = &parts[table_index(&tally->frames, frame)];
            struct cause cause = tally_cause(tally, frame->cause);
            if (frame->use != FRAME_OF_WAIT || cause.is_holder != is_holder)
                continue;
            struct lock_part *lock =
                record_for(&locks, (uint64_t[]){cause.kind, hash_string(cause.object)});
            if (is_holder)
                *part = lock->part;
            else
                lock->part = (struct kept_part){lock->part.kept + part->kept,
                                                lock->part.whole + part->whole};
        }
}

static void filter_stamps(struct tally *tally, const struct kept_part *parts)
{
    uint32_t count = 0;

    EACH (struct stamp, stamp, &tally->stamps) {
        struct share whole = {stamp->frame, ROW_FRAME, stamp->nanoseconds, stamp->samples};
        struct share kept = kept_share(tally, stamp->origin, whole, parts);
        stamp->nanoseconds = kept.count;
        stamp->samples = (uint32_t)kept.samples;
        if (kept.count)
            *(struct stamp *)table_at(&tally->stamps, count++) = *stamp;
    }
    tally->stamps.count = count;
}

bool filter_stacks(struct profile *profile, const struct stack_filter *filter,
                   struct failure *failure)
{
    const struct model *model =
        model_build(profile, (struct model_scope){.inlining = INLINED_ALL, .omits_arcs = true});
    struct zone scratch = {0};
    uint8_t *of_function = allocate_in(&scratch, model->function_count, 1);
    uint8_t *of_node = allocate_in(&scratch, model->node_count, 1);
    struct kept_part *parts = allocate_in(&scratch, profile->tally.frames.count, sizeof *parts);
    uint64_t *dropped =
        allocate_in(profile_zone(profile), profile->tally.frames.count, sizeof *dropped);
    uint8_t at_root = filter->focus.count ? 0 : IN_FOCUS;
    bool are_met = mark_functions(model, &filter->focus, IN_FOCUS, of_function,
                                  filter->is_for_comparison, failure) &&
                   mark_functions(model, &filter->ignore, IGNORED, of_function,
                                  filter->is_for_comparison, failure);

    for (size_t i = 0; i < model->node_count; i++) {
        const struct stack_node *node = &model->nodes[i];
        uint64_t own =
            node->figures.of[figure_of_frame(tally_frame(&profile->tally, node->frame))].value;
        of_node[i] = of_function[node->function] |
                     (node->parent == NO_INDEX ? at_root : of_node[node->parent]);
        parts[node->frame].whole += own;
        parts[node->frame].kept += of_node[i] == IN_FOCUS ? own : 0;
        dropped[node->frame] |=
            node->copy && of_node[i] != IN_FOCUS ? UINT64_C(1) << (node->copy - 1) : 0;
    }
    /* A frame with no time of its own, such as one that says how long a thread ran, has no part. */
    for (size_t i = 0; i < model->node_count; i++)
        if (!parts[model->nodes[i].frame].whole && of_node[i] == IN_FOCUS)
            parts[model->nodes[i].frame] = (struct kept_part){1, 1};
    keep_holders(&profile->tally, parts, &scratch);
    profile->dropped_copies = dropped;
    if (are_met) {
        keep_whole_times(profile);
        tally_revise_frames(&profile->tally, kept_share, parts);
        filter_stamps(&profile->tally, parts);
    }
    profile_warn(profile, "--focus and --ignore choose among sampled stacks; counts have none, and "
                          "are those of the whole run");
    zone_release(&scratch);
    return are_met;
}
