#include "slow_calls.h"

#include "lib/base/system.h"
#include "lib/profile/call_tracker.h"
#include "tool/input/time_axis.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"
#include "waits.h"

#include <stdlib.h>

/* A call stands out if it takes so many times the usual, and so long. */
enum { LEAST_FACTOR = 3, LEAST_NS = 1000000 };
/* One of fewer calls than this does not if it is most of the run, as an event loop is. */
enum { FEW_CALLS = 16 };
/* A function with fewer calls than this is a poor measure of what is usual. */
enum { MANY_CALLS = 100 };
/* One that is called through a pointer names a nest even if it has so many times the calls of
 * another. */
enum { POINTER_FACTOR = 4 };
/* These keep the time in proportion to the input. */
enum { MOST_LEADERS = 1000, LONGEST_CLIMB = 1024 };

struct finder {
    const struct model *model;
    struct table calls;
    uint32_t *depths;   /* by frame */
    uint32_t *tracked;  /* by frame: itself, or its caller at the deepest level that is tracked */
    uint32_t *last_met; /* by function: the number of the latest stack that has had it */
    uint32_t stack_number;
    bool *is_recursive;
    struct table path; /* uint32_t: the real functions' nodes on one stack, the innermost first */
};

static uint32_t real_caller(const struct model *model, uint32_t node)
{
    do
        node = model->nodes[node].parent;
    while (node != NO_INDEX && (model->nodes[node].is_inlined || model->nodes[node].is_folded));
    return node;
}

static void list_path(struct finder *finder, uint32_t frame)
{
    const struct model *model = finder->model;
    uint32_t node = model->node_of_frame[finder->tracked[frame]];

    finder->path.count = 0;
    finder->stack_number++;
    if (model->nodes[node].is_inlined || model->nodes[node].is_folded)
        node = real_caller(model, node);
    for (; node != NO_INDEX; node = real_caller(model, node)) {
        uint32_t function = model->nodes[node].function;
        finder->is_recursive[function] |= finder->last_met[function] == finder->stack_number;
        finder->last_met[function] = finder->stack_number;
        add_record(&finder->path, &node);
    }
}

/* What the innermost of a record's sites has called is known only from its stacks. They differ
   where a tail call was made on the way, or a lazy binding came first. */
struct vote {
    uint64_t function;
    uint32_t count, sighting;
    bool is_first; /* it was called, and not reached by a tail call */
};

static struct table count_votes(struct finder *finder, const struct long_call *record,
                                struct zone *zone)
{
    struct table votes = KEYED_TABLE(zone, struct vote, count);

    for (uint32_t i = 0; i < record->sighting_count; i++) {
        struct vote *vote = NULL;
        list_path(finder, record->sightings[i]);
        EACH (const uint32_t, node, &finder->path) {
            const struct stack_node *at = &finder->model->nodes[*node];
            if (finder->depths[at->frame] != record->depth + 1)
                continue;
            vote = record_for(&votes, &(uint64_t){at->function});
            vote->count += !vote->count || vote->sighting != i;
            vote->sighting = i;
        }
        if (vote)
            vote->is_first = true;
    }
    return votes;
}

static void add_calls_of(struct finder *finder, const struct long_call *record,
                         struct zone *scratch)
{
    const struct model *model = finder->model;
    const struct total_frame *frames = model->profile->tally.frames.records;
    struct table votes = count_votes(finder, record, scratch);
    const struct vote *best = NULL;

    EACH (const struct vote, vote, &votes)
        best = !best || vote->count > best->count ? vote : best;
    list_path(finder, record->sightings[best ? best->sighting : 0]);
    finder->stack_number++;
    for (size_t i = finder->path.count; i-- > 0;) {
        uint32_t node = *(uint32_t *)table_at(&finder->path, i),
                 function = model->nodes[node].function;
        uint32_t frame = model->nodes[node].frame,
                 inwards = record->depth + 1 - finder->depths[frame];
        const struct vote *vote = inwards ? NULL : table_find(&votes, &(uint64_t){function});
        bool is_inner_round = finder->last_met[function] == finder->stack_number;
        finder->last_met[function] = finder->stack_number;
        if (inwards >= record->levels || is_inner_round || model->nodes[node].is_guessed ||
            frames[frame].parent == NO_INDEX ||
            !model->functions[function].figures.of[CALL_COUNT].value ||
            (vote && vote->count < (vote->is_first ? record->sighting_count / 2 + 1
                                                   : record->sighting_count)))
            continue;
        struct single_call call = {function,
                                   node,
                                   record->origin,
                                   record->tid,
                                   record->start_ns,
                                   record->elapsed_ns,
                                   .site = frames[frames[frame].parent].place,
                                   .serial = inwards < CALL_SERIALS ? record->serials[inwards] : 0};
        call.records[record->flags & CALL_IS_OF_WAITS ? SEEN_BLOCKED : SEEN_RUNNING] = record;
        add_record(&finder->calls, &call);
    }
}

static int compare_identities(const void *left, const void *right)
{
    const struct single_call *a = left;
    const struct single_call *b = right;

    return FIRST_ORDER(compare_ascending(a->function, b->function),
                       compare_ascending(a->tid, b->tid), compare_ascending(a->site, b->site),
                       compare_ascending(a->serial, b->serial),
                       compare_ascending(a->start_ns, b->start_ns));
}

/* A serial number comes round again, but not within a second of a long call. */
static bool join_halves(struct single_call *earlier, const struct single_call *later)
{
    uint64_t end = earlier->start_ns + earlier->elapsed_ns;
    unsigned way = later->records[SEEN_BLOCKED] ? SEEN_BLOCKED : SEEN_RUNNING;

    if (earlier->function != later->function || earlier->tid != later->tid ||
        earlier->site != later->site || earlier->serial != later->serial || earlier->records[way] ||
        later->start_ns > end + (later->serial ? NS_PER_SECOND : 0))
        return false;
    earlier->records[way] = later->records[way];
    earlier->elapsed_ns = max_of(end, later->start_ns + later->elapsed_ns) - earlier->start_ns;
    return true;
}

static void join_all_halves(struct table *calls)
{
    struct single_call *all = calls->records;
    uint32_t kept = 0;

    qsort(all, calls->count, sizeof *all, compare_identities);
    for (uint32_t i = 0; i < calls->count; i++)
        if (!kept || !join_halves(&all[kept - 1], &all[i]))
            all[kept++] = all[i];
    calls->count = kept;
}

/* Without waits, the usual call's elapsed time is not known, and so CPU times are compared. */
static uint64_t cost_of(const struct single_call *call)
{
    return time_of_call(call, SEEN_RUNNING) + time_of_call(call, SEEN_BLOCKED);
}

static int compare_costs(const void *a, const void *b)
{
    return compare_ascending(cost_of(a), cost_of(b));
}

/* The calls into a recursion, or into plain code, are those from the callers that the long ones
 * have had. */
static uint64_t count_peers(const struct finder *finder, const struct single_call *calls,
                            size_t count)
{
    const struct model *model = finder->model;
    uint64_t peers = 0;

    if (!finder->is_recursive[calls->function] && model->functions[calls->function].is_instrumented)
        return model->functions[calls->function].figures.of[CALL_COUNT].value;
    bool *is_caller = allocate(model->function_count, sizeof *is_caller);
    for (size_t i = 0; i < count; i++) {
        uint32_t node = real_caller(model, calls[i].node);
        uint32_t caller = node == NO_INDEX ? OUTSIDE : model->nodes[node].function;
        is_caller[model->functions[caller].is_instrumented ? caller : OUTSIDE] = true;
    }
    EACH (const struct call, call, &model->profile->graph.calls)
        peers += call->callee == calls->function && is_caller[call->caller] ? call->count : 0;
    free(is_caller);
    return peers;
}

/* The usual call is the median of the others if that is among the long ones, and else the mean of
   those that are not. */
static void judge_function(const struct finder *finder, struct single_call *calls, size_t count,
                           uint64_t run_ns)
{
    const struct figures *figures = &finder->model->functions[calls->function].figures;
    /* More long calls than there were are pieces of fewer, as of a fiber's. */
    uint64_t counted = count_peers(finder, calls, count), peers = max_of(counted, count),
             brief = peers - count;
    uint64_t rest_ns = figures->of[TOTAL_TIME].value + figures->of[TOTAL_WAIT].value;
    uint64_t median = peers < 2 ? 0 : (peers - 2) / 2;

    qsort(calls, count, sizeof *calls, compare_costs);
    for (size_t i = 0; i < count; i++)
        rest_ns -= min_of(rest_ns, cost_of(&calls[i]));
    uint64_t usual_ns = median < brief ? rest_ns / brief : cost_of(&calls[median - brief]);
    for (struct single_call *call = calls; call < calls + count; call++) {
        call->peer_count = peers;
        call->usual_ns = usual_ns;
        call->is_most_of_run = call->elapsed_ns >= run_ns / 2;
        call->stands_out = cost_of(call) >= max_of(LEAST_NS, LEAST_FACTOR * usual_ns) &&
                           counted >= count && (peers >= FEW_CALLS || !call->is_most_of_run);
    }
}

static int compare_lengths(const void *left, const void *right)
{
    const struct single_call *a = left;
    const struct single_call *b = right;

    return FIRST_ORDER(compare_descending(a->elapsed_ns, b->elapsed_ns),
                       compare_ascending(a->start_ns, b->start_ns),
                       compare_ascending(a->tid, b->tid), compare_ascending(a->node, b->node));
}

static void note_pointers(const struct finder *finder, struct zone *scratch)
{
    enum { HAS_LONG_CALLS = 1, IS_BY_POINTER };
    const struct profile *profile = finder->model->profile;
    uint8_t *marks = allocate_in(scratch, finder->model->function_count, sizeof *marks);

    EACH (const struct single_call, call, &finder->calls)
        marks[call->function] = HAS_LONG_CALLS;
    EACH (const struct call, call, &profile->graph.calls)
        if (marks[call->callee] && is_indirect_site(tally_site(&profile->tally, call->site)))
            marks[call->callee] = IS_BY_POINTER;
    EACH (struct single_call, call, &finder->calls)
        call->is_by_pointer = marks[call->function] == IS_BY_POINTER;
}

static void give_cpu_waits(const struct model *model, const struct table *calls)
{
    struct waiter {
        uint64_t tid;
        struct table stamps;
    };
    const struct tally *tally = &model->profile->tally;
    struct table waiters = KEYED_TABLE(model_zone(model), struct waiter, stamps);

    EACH (const struct stamp, stamp, &tally->stamps) {
        const struct total_frame *frame = tally_frame(tally, stamp->frame);
        if (frame->use != FRAME_OF_WAIT || tally_cause(tally, frame->cause).kind != WAIT_CPU)
            continue;
        struct waiter *waiter = record_for_word(&waiters, stamp->tid);
        if (!waiter->stamps.count)
            waiter->stamps = LIST(waiters.zone, struct stamp);
        add_record(&waiter->stamps, stamp);
    }
    EACH (struct single_call, call, calls)
        call->cpu_waits = ((struct waiter *)record_for_word(&waiters, call->tid))->stamps;
}

struct table cpu_waits_in(const struct single_call *call, struct zone *zone)
{
    struct table waits = LIST(zone, struct stamp);

    EACH (const struct stamp, stamp, &call->cpu_waits) {
        uint64_t overlap = excess_over(min_of(stamp->end_ns, call->start_ns + call->elapsed_ns),
                                       max_of(stamp_start(stamp), call->start_ns));
        if (overlap)
            ((struct stamp *)add_record(&waits, stamp))->nanoseconds =
                in_proportion(stamp->nanoseconds, overlap, stamp->length_ns);
    }
    return waits;
}

struct table find_single_calls(const struct model *model)
{
    const struct tally *tally = &model->profile->tally;
    struct zone scratch = {0};
    struct finder finder = {model,
                            LIST(model_zone(model), struct single_call),
                            allocate_in(&scratch, tally->frames.count, sizeof(uint32_t)),
                            allocate_in(&scratch, tally->frames.count, sizeof(uint32_t)),
                            allocate_in(&scratch, model->function_count, sizeof(uint32_t)),
                            0,
                            allocate_in(&scratch, model->function_count, sizeof(bool)),
                            LIST(&scratch, uint32_t)};

    for (uint32_t i = 0; i < tally->frames.count; i++) {
        uint32_t parent = tally_frame(tally, i)->parent;
        finder.depths[i] = parent == NO_INDEX ? 0 : finder.depths[parent] + 1;
        finder.tracked[i] = finder.depths[i] > MOST_TRACKED_LEVELS ? finder.tracked[parent] : i;
    }
    EACH (const struct call, call, &model->profile->graph.calls)
        finder.is_recursive[call->callee] |= call->caller == call->callee;
    EACH (const struct long_call, record, &tally->long_calls)
        add_calls_of(&finder, record, &scratch);
    struct single_call *calls = finder.calls.records;
    if (calls) {
        uint64_t run_ns = excess_over(end_of_stamps(tally), model->profile->start_ns);
        join_all_halves(&finder.calls);
        note_pointers(&finder, &scratch);
        give_cpu_waits(model, &finder.calls);
        for (size_t first = 0, end = 0; first < finder.calls.count; first = end) {
            while (end < finder.calls.count && calls[end].function == calls[first].function)
                end++;
            judge_function(&finder, calls + first, end - first, run_ns);
        }
        qsort(calls, finder.calls.count, sizeof *calls, compare_lengths);
    }
    for (size_t i = 0; calls && i < finder.calls.count; i++)
        calls[i].is_listed = calls[i].stands_out ||
                             (i && calls[i - 1].is_listed && calls[i - 1].tid == calls[i].tid &&
                              calls[i - 1].start_ns == calls[i].start_ns &&
                              calls[i - 1].elapsed_ns == calls[i].elapsed_ns);
    zone_release(&scratch);
    return finder.calls;
}

struct part_sum {
    uint64_t function, cause;
    struct call_part part;
    uint32_t last_sighting;  /* + 1 */
    uint32_t least_distance; /* from the innermost function of a stack */
};

/* A wait goes by the innermost of the program's own functions, and CPU time by every function. */
static void add_sighting(struct table *sums, const struct model *model,
                         const struct single_call *call, uint32_t frame, uint32_t number,
                         uint64_t nanoseconds)
{
    uint64_t cause = tally_frame(&model->profile->tally, frame)->cause;
    uint32_t node = model->node_of_frame[frame], own = cause ? own_node(model, node) : NO_INDEX,
             distance = 0;
    unsigned steps = 0;

    for (node = own == NO_INDEX ? node : own; node != NO_INDEX && steps++ < LONGEST_CLIMB;
         node = model->nodes[node].parent) {
        bool is_called = model->nodes[node].function == call->function;
        struct part_sum *sum = record_for(sums, (uint64_t[]){model->nodes[node].function, cause});
        distance += function_of_node(model, node)->is_instrumented || distance;
        if (sum->last_sighting != number && (!is_called || cause || distance <= 1)) {
            sum->least_distance =
                sum->last_sighting ? (uint32_t)min_of(sum->least_distance, distance) : distance;
            sum->last_sighting = number;
            sum->part = (struct call_part){is_called && !cause ? NO_INDEX : node, cause,
                                           sum->part.nanoseconds + nanoseconds};
        }
        if (is_called || cause)
            return;
    }
}

/* The innermost of the program's functions that has most of the time, or else whatever has the
 * most. */
static bool is_better_part(const struct part_sum *sum, const struct part_sum *best,
                           uint64_t whole_ns)
{
    bool is_most = sum->part.nanoseconds > whole_ns / 2 && sum->least_distance;
    bool was_most = best->part.nanoseconds > whole_ns / 2 && best->least_distance;

    if (is_most != was_most || !is_most)
        return is_most != was_most ? is_most : sum->part.nanoseconds >= best->part.nanoseconds;
    return sum->least_distance < best->least_distance;
}

struct call_part main_part_of(const struct model *model, const struct single_call *call)
{
    struct zone scratch = {0};
    struct table sums = KEYED_TABLE(&scratch, struct part_sum, part);
    struct part_sum best = {.part.node = NO_INDEX};

    for (unsigned way = 0; way < WAYS_SEEN; way++)
        for (uint32_t i = 0; call->records[way] && i < call->records[way]->sighting_count; i++)
            add_sighting(&sums, model, call, call->records[way]->sightings[i],
                         1 + way * CALL_SIGHTINGS + i,
                         call->records[way]->nanoseconds / call->records[way]->sighting_count);
    EACH (const struct part_sum, sum, &sums)
        best = is_better_part(sum, &best, cost_of(call)) ? *sum : best;
    zone_release(&scratch);
    return best.part;
}

static bool is_in_nest(const struct single_call *inner, const struct single_call *outer)
{
    uint64_t middle = inner->start_ns + inner->elapsed_ns / 2;
    return inner->tid == outer->tid && middle - outer->start_ns <= outer->elapsed_ns;
}

/* Of a nest's functions, the one that is called least says most about it. But that takes enough
   calls to tell what is usual. A plain function says little, and so does one that is called once in
   each thread, as main is. */
static uint64_t vagueness_of(const struct model *model, const struct single_call *call)
{
    bool is_outermost = own_node(model, model->nodes[call->node].parent) == NO_INDEX &&
                        call->peer_count <= model->profile->tally.summary.threads;

    if (is_outermost || !model->functions[call->function].is_instrumented)
        return UINT64_MAX;
    if (call->peer_count < MANY_CALLS)
        return UINT64_MAX - 1 - call->peer_count;
    return call->peer_count * (call->is_by_pointer ? 1 : POINTER_FACTOR);
}

/* Of two that are called about as often, the outer one is nearer to the cause. */
static bool says_more(const struct model *model, const struct single_call *inner,
                      const struct single_call *outer)
{
    uint64_t margin = outer->peer_count >= MANY_CALLS ? vagueness_of(model, outer) / 3 : 0;
    return vagueness_of(model, inner) < vagueness_of(model, outer) - margin;
}

/* As an event loop is, or a wait for work. */
static bool is_background(const struct model *model, const struct single_call *call)
{
    uint64_t cause = call->records[SEEN_BLOCKED] ? main_part_of(model, call).cause : 0;
    return (call->is_most_of_run && call->peer_count < MANY_CALLS) ||
           (cause && is_idle_kind(tally_cause(&model->profile->tally, cause).kind));
}

struct table leading_calls(const struct model *model, const struct table *calls,
                           const bool *is_selected)
{
    struct table leaders = LIST(model_zone(model), const struct single_call *), last = leaders;
    const struct single_call *all = calls->records;
    bool *is_taken = allocate(calls->count, sizeof *is_taken);

    for (size_t i = 0; i < calls->count && leaders.count + last.count < MOST_LEADERS; i++) {
        const struct single_call *leader = &all[i];
        if (is_taken[i] || !leader->stands_out || !is_selected[leader->function])
            continue;
        /* Such a call only holds the shorter ones within it, which get rows of their own. */
        bool is_frame = is_background(model, leader);
        for (size_t j = i + 1; j < calls->count; j++) {
            bool fills = all[j].elapsed_ns > all[i].elapsed_ns / 2;
            if (!all[j].stands_out || !is_selected[all[j].function] ||
                !is_in_nest(&all[j], &all[i]) || (is_frame && !fills))
                continue;
            is_taken[j] = true;
            if (fills && says_more(model, &all[j], leader))
                leader = &all[j];
        }
        add_record(is_background(model, leader) ? &last : &leaders, &leader);
    }
    if (last.count)
        checked(table_append(&leaders, last.records, last.count));
    free(is_taken);
    return leaders;
}
