#include "tracks.h"

#include "tool/export/display_names.h"
#include "tool/export/thread_stamps.h"
#include "tool/input/threads.h"
#include "tool/model/call_tree.h"
#include "tool/util/memory.h"
#include "tool/view/wait_views.h"

#include <string.h>

/* Linux gives out no ID as high as this. */
enum { IDS_OF_A_HOST = 10000000 };

struct track_maker {
    struct tracks tracks;
    char **titles; /* by function */
    struct call_tree tree;
    uint32_t *stack_of_node; /* of the tree, or NO_INDEX if no stamp has needed it */
    struct table hosts;
    bool names_hosts;
};

static uint32_t *no_indexes(struct zone *zone, size_t count)
{
    return memset(allocate_in(zone, count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

static uint32_t add_stack(struct track_maker *maker, uint32_t parent, struct step key)
{
    struct tracks *tracks = &maker->tracks;
    struct step *step = record_for(&tracks->steps, &key);
    struct shown_stack *stack = record_for(
        &tracks->stacks, &(struct shown_stack){parent, table_index(&tracks->steps, step), 0});

    if (!step->name && step->is_wait) {
        struct cause cause = tally_cause(&tracks->model->profile->tally, step->function_or_cause);
        step->name = printable_copy(
            format_string("[%s]", wait_state_text(cause.kind, cause.object)), SIZE_MAX);
    } else if (!step->name) {
        step->name = maker->titles[step->function_or_cause];
    }
    stack->depth = parent == NO_INDEX
                       ? 1
                       : ((struct shown_stack *)table_at(&tracks->stacks, parent))->depth + 1;
    return table_index(&tracks->stacks, stack);
}

static uint32_t add_functions(struct track_maker *maker, uint32_t innermost)
{
    const struct call_tree *tree = &maker->tree;
    uint32_t node = innermost;
    size_t count = 0;

    for (; node != NO_INDEX && maker->stack_of_node[node] == NO_INDEX;
         node = tree->nodes[node].parent)
        tree->stack[count++] = node;
    uint32_t stack = node == NO_INDEX ? NO_INDEX : maker->stack_of_node[node];
    while (count-- > 0) {
        node = tree->stack[count];
        stack = maker->stack_of_node[node] =
            add_stack(maker, stack, (struct step){.function_or_cause = tree->nodes[node].function});
    }
    return stack;
}

static uint32_t add_stack_of(struct track_maker *maker, const struct stamp *stamp)
{
    const struct total_frame *frame =
        tally_frame(&maker->tracks.model->profile->tally, stamp->frame);
    uint32_t node = node_of_stamp(maker->tracks.model, stamp);
    uint32_t stack =
        node == NO_INDEX ? NO_INDEX : add_functions(maker, maker->tree.of_stack_node[node]);

    return frame->use == FRAME_OF_WAIT
               ? add_stack(maker, stack,
                           (struct step){.function_or_cause = frame->cause, .is_wait = true})
               : stack;
}

static void add_track(struct track_maker *maker, const struct stamped_thread *thread)
{
    struct tracks *tracks = &maker->tracks;
    const struct profile *profile = tracks->model->profile;
    struct zone *zone = tracks->all.zone;
    uint64_t first_id =
        (uint64_t)IDS_OF_A_HOST * maker->names_hosts * index_for(&maker->hosts, &thread->key.host);
    struct track track = {
        .pid = first_id + thread->key.pid,
        .tid = first_id + thread->key.tid,
        .name = stamped_thread_name(thread),
        .process_name = printable_copy(
            process_title(&profile->tally, thread->row, maker->names_hosts), SIZE_MAX),
        .spans = lay_out_stamps(zone, &thread->stamps, profile->start_ns),
    };

    EACH (const struct stamp_span, span, &track.spans)
        if (stack_of_span(tracks, span) == NO_INDEX)
            tracks->stack_of_frame[span->stamp->frame] = add_stack_of(maker, span->stamp);
    track.marks[MARK_REGION] = region_marks(tracks->model, &track.spans);
    track.marks[MARK_SLOW_CALL] = LIST(zone, struct mark);
    add_record(&tracks->all, &track);
}

struct tracks tracks_of(const struct model *model)
{
    struct zone *zone = model_zone(model);
    const struct tally *tally = &model->profile->tally;
    struct table threads = stamps_by_thread(model);
    struct call_tree tree = tree_for(model, SELF_TIME);
    struct track_maker maker = {
        {model, LIST(zone, struct track), KEYED_TABLE(zone, struct step, name),
         KEYED_TABLE(zone, struct shown_stack, depth), no_indexes(zone, tally->frames.count)},
        distinct_names(model, AS_SOURCE_NAME),
        tree,
        no_indexes(zone, tree.node_count),
        SET(zone, uint64_t),
        has_several_hosts(tally),
    };

    EACH (const struct stamped_thread, thread, &threads)
        add_track(&maker, thread);
    struct table slow_calls = slow_call_marks(model, maker.titles);
    EACH (const struct mark, mark, &slow_calls) {
        struct thread_key key = thread_key_of(tally, mark->call->thread, mark->call->tid);
        const struct stamped_thread *thread = table_find(&threads, &key);
        if (!thread)
            continue;
        struct track *track = table_at(&maker.tracks.all, table_index(&threads, thread));
        add_record(&track->marks[MARK_SLOW_CALL], mark);
    }
    return maker.tracks;
}
