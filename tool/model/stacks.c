#include "stacks.h"

#include "locations.h"
#include "tool/input/time_axis.h"
#include "tool/util/memory.h"

/* Several ways by tail calls each get a copy of all that is below them. Past this many copies of a
   frame, only the likeliest way is taken. */
enum { MOST_COPIES = 4 };

/* The innermost node of one copy of a frame. */
struct frame_copy {
    uint32_t node;
    double share;
};

struct stack_maker {
    struct model *model;
    const struct restored_calls *restored;
    struct table nodes;   /* struct stack_node */
    struct table copies;  /* struct frame_copy */
    uint32_t *first_copy; /* by frame; one more ends the last */
    struct table guessed; /* uint32_t: the nodes of functions that only some of the ways have */
};

/* Whether a frame's samples are part of its function's figures. */
static bool is_own_work(const struct tally *tally, const struct total_frame *frame,
                        bool shows_unsampled)
{
    if (frame->use == FRAME_OF_CPU)
        return frame->place != PLACE_UNSAMPLED || shows_unsampled;
    if (frame->use == FRAME_OF_SYSCALL)
        return frame->place != PLACE_RUNTIME && !tally_cause(tally, frame->cause).is_estimate;
    if (frame->use != FRAME_OF_WAIT)
        return true;
    struct cause cause = tally_cause(tally, frame->cause);
    return !cause.is_holder && cause.kind < WAIT_CPU;
}

static bool has_syscall_stacks(const struct tally *tally)
{
    EACH (const struct total_cause, cause, &tally->causes)
        if (cause->is_syscall && cause->is_estimate)
            return false;
    return tally_has_causes(tally, FRAME_OF_SYSCALL);
}

/* A log has no peak, which belongs to no interval. */
static bool is_metered_in(const struct profile *profile, enum figure figure)
{
    return profile->tally.summary.losses[is_of_heap(figure) ? LOSS_WITH_HEAP : LOSS_WITH_WORK] &&
           !(figure_kinds[figure].own == SELF_PEAK && has_snapshots(profile));
}

static void link_nodes(struct model *model)
{
    for (size_t i = model->node_count; i-- > 0;) {
        struct stack_node *node = &model->nodes[i];
        if (node->parent == NO_INDEX)
            continue;
        struct stack_node *parent = &model->nodes[node->parent];
        add_reach(&parent->figures, &node->figures, ON_STACK);
        node->next_sibling = parent->first_child;
        parent->first_child = (uint32_t)i;
    }
}

static void take_stated_totals(struct model *model)
{
    for (size_t i = 0; i < model->node_count; i++)
        model->nodes[i].figures.of[TOTAL_TIME] = (struct amount){0};
    EACH (const struct stated_total, time, &model->profile->stated_totals)
        add_amount(&model->nodes[time->frame].figures.of[TOTAL_TIME],
                   (struct amount){time->total_ns, time->total_samples});
}

static bool is_on_path(const struct stack_maker *maker, const struct tail_path *path,
                       uint32_t function)
{
    for (size_t step = 0; step < path->call_count; step++) {
        struct chain chain = chain_of_call(maker->model, call_on(maker->restored, path, step));
        for (size_t i = 0; i < chain.count; i++)
            if (chain_position(&chain, i).function == function)
                return true;
    }
    return false;
}

static bool is_on_all_paths(const struct stack_maker *maker, const struct tail_paths *way,
                            uint32_t function)
{
    for (size_t i = 0; way->count > 1 && i < way->count; i++)
        if (!is_on_path(maker, &way->paths[i], function))
            return false;
    return true;
}

/* Returns the innermost node. */
static uint32_t add_chain(struct stack_maker *maker, uint32_t parent, uint32_t frame,
                          const struct chain *chain)
{
    for (size_t i = 0; i < chain->count; i++) {
        struct position position = chain_position(chain, i);
        struct stack_node node = {parent, position.function, NO_INDEX,      NO_INDEX,
                                  frame,  position.line,     position.path, .is_inlined = i > 0};
        parent = table_index(&maker->nodes, add_record(&maker->nodes, &node));
    }
    return parent;
}

static uint32_t add_path(struct stack_maker *maker, uint32_t parent, uint32_t frame,
                         const struct tail_paths *way, const struct tail_path *path)
{
    uint32_t first = maker->nodes.count;

    for (size_t step = 0; step < path->call_count; step++) {
        struct chain chain = chain_of_call(maker->model, call_on(maker->restored, path, step));
        parent = add_chain(maker, parent, frame, &chain);
    }
    for (uint32_t i = first; i < maker->nodes.count; i++)
        if (!is_on_all_paths(maker, way,
                             ((struct stack_node *)table_at(&maker->nodes, i))->function))
            add_record(&maker->guessed, &i);
    return parent;
}

/* Ways that differ only in their sites leave no doubt about who called whom. */
static bool has_rival_paths(const struct stack_maker *maker, const struct tail_paths *way)
{
    for (const struct tail_path *path = way->paths + 1; path < way->paths + way->count; path++) {
        if (path->call_count != way->paths[0].call_count)
            return true;
        for (size_t step = 0; step < path->call_count; step++)
            if (call_on(maker->restored, path, step)->caller !=
                call_on(maker->restored, way->paths, step)->caller)
                return true;
    }
    return false;
}

static void add_copy(struct stack_maker *maker, struct frame_copy parent, uint32_t frame,
                     const struct chain *chain, size_t path_count)
{
    static const struct tail_paths direct = {1, {{.share = 1}}};
    uint32_t index = maker->restored->way_of_frame[frame];
    const struct tail_paths *way =
        index == NO_INDEX ? &direct : table_at(&maker->restored->ways, index);

    path_count = min_of(path_count, way->count);
    for (const struct tail_path *path = way->paths; path < way->paths + path_count; path++) {
        uint32_t first = maker->nodes.count;
        uint32_t caller = add_path(maker, parent.node, frame, way, path);
        uint32_t last = has_rival_paths(maker, way) ? maker->nodes.count + 1 : first;
        struct frame_copy copy = {add_chain(maker, caller, frame, chain),
                                  parent.share * (path_count > 1 ? path->share : 1)};
        add_record(&maker->copies, &copy);
        for (; first < last; first++)
            ((struct stack_node *)table_at(&maker->nodes, first))->has_estimated_step = true;
    }
}

/* The last copy that is not dropped gets what is left, so that the sum is exact. Returns how many
   copies the frame has. */
static uint32_t share_among_copies(const struct stack_maker *maker, uint32_t frame,
                                   struct amount amount, uint64_t dropped, struct amount *parts)
{
    const struct frame_copy *copies = table_at(&maker->copies, maker->first_copy[frame]);
    uint32_t count = maker->copies.count - maker->first_copy[frame], last = 0;
    double shares[MOST_COPIES * MOST_TAIL_PATHS], whole = 0, share = 0;
    struct amount given = {0};

    for (uint32_t i = 0; i < count; i++) {
        whole += shares[i] = dropped >> i & 1 ? 0 : copies[i].share;
        last = shares[i] > 0 ? i : last;
    }
    for (uint32_t i = 0; i < count; i++) {
        struct amount sum = amount;
        share += whole > 0 ? shares[i] / whole : 0;
        if (i < last && share < 1)
            sum =
                (struct amount){min_of(amount.value, (uint64_t)((double)amount.value * share)),
                                min_of(amount.samples, (uint64_t)((double)amount.samples * share))};
        parts[i] = (struct amount){sum.value - given.value, sum.samples - given.samples};
        given = sum;
    }
    return count;
}

/* A filter has taken the time of the copies that it drops out of the frame. */
static void share_out(struct stack_maker *maker, uint32_t frame, struct amount amount,
                      enum figure figure)
{
    const struct profile *profile = maker->model->profile;
    const struct frame_copy *copies = table_at(&maker->copies, maker->first_copy[frame]);
    struct amount parts[MOST_COPIES * MOST_TAIL_PATHS];
    uint32_t count = share_among_copies(
        maker, frame, amount, profile->dropped_copies ? profile->dropped_copies[frame] : 0, parts);

    for (uint32_t i = 0; i < count; i++) {
        struct stack_node *node = table_at(&maker->nodes, copies[i].node);
        node->copy = (uint8_t)(i + 1);
        node->figures = figures_of_samples(figure, parts[i]);
    }
    if (frame < profile->whole_times.count) {
        const struct share *whole = table_at(&profile->whole_times, frame);
        share_among_copies(maker, frame, (struct amount){whole->count, whole->samples}, 0, parts);
        for (uint32_t i = 0; i < count; i++)
            if (parts[i].value)
                add_record(&maker->model->whole_times,
                           &(struct node_time){copies[i].node, parts[i]});
    }
}

static void add_frame(struct stack_maker *maker, uint32_t index, uint32_t function,
                      struct amount amount)
{
    const struct total_frame *frame = tally_frame(&maker->model->profile->tally, index);
    struct chain chain = chain_at(maker->model, frame->place, function);

    if (frame->parent == NO_INDEX) {
        add_copy(maker, (struct frame_copy){NO_INDEX, 1}, index, &chain, 1);
    } else {
        uint32_t first = maker->first_copy[frame->parent],
                 end = maker->first_copy[frame->parent + 1];
        for (uint32_t i = first; i < end; i++)
            add_copy(maker, *(struct frame_copy *)table_at(&maker->copies, i), index, &chain,
                     end - first <= MOST_COPIES ? MOST_TAIL_PATHS : 1);
    }
    maker->first_copy[index + 1] = maker->copies.count;
    share_out(maker, index, amount, figure_of_frame(frame));
}

void build_stacks(struct model *model, const uint32_t *frame_functions,
                  const struct restored_calls *restored)
{
    const struct tally *tally = &model->profile->tally;
    const struct total_frame *frames = tally->frames.records;
    /* Less than a period is only what came after the last sample. */
    bool shows_unsampled = unsampled_time(tally) >= tally->summary.sample_period_ns;
    struct zone scratch = {0};
    struct stack_maker maker = {model,
                                restored,
                                LIST(model_zone(model), struct stack_node),
                                LIST(&scratch, struct frame_copy),
                                allocate_in(&scratch, tally->frames.count + 1, sizeof(uint32_t)),
                                LIST(&scratch, uint32_t)};

    model->whole_times = LIST(model_zone(model), struct node_time);
    table_reserve(&maker.nodes, tally->frames.count);
    for (uint32_t i = 0; i < tally->frames.count; i++) {
        const struct total_frame *frame = &frames[i];
        struct amount amount = is_own_work(tally, frame, shows_unsampled) ? whole_amount_of(frame)
                                                                          : (struct amount){0};
        struct figures figures = figures_of_samples(figure_of_frame(frame), amount);
        add_frame(&maker, i, frame_functions[i], amount);
        add_figures(&model->whole, &figures);
        model->unsampled_ns += frame->place == PLACE_UNSAMPLED ? figures.of[SELF_TIME].value : 0;
    }
    model->whole.is_counted[SELF_WAIT] = model->whole.is_counted[TOTAL_WAIT] =
        tally_has_causes(tally, FRAME_OF_WAIT);
    model->whole.is_counted[SELF_SYSCALLS] = model->whole.is_counted[TOTAL_SYSCALLS] =
        has_syscall_stacks(tally);
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (figure_kinds[figure].is_metered)
            model->whole.is_counted[figure] = is_metered_in(model->profile, figure);
    model->node_of_frame = allocate_in(model_zone(model), tally->frames.count, sizeof(uint32_t));
    for (uint32_t i = 0; i < tally->frames.count; i++)
        model->node_of_frame[i] =
            ((struct frame_copy *)table_at(&maker.copies, maker.first_copy[i]))->node;
    model->nodes = maker.nodes.records;
    model->node_count = maker.nodes.count;
    link_nodes(model);
    EACH (const uint32_t, node, &maker.guessed) {
        model->nodes[*node].is_guessed = true;
        model->nodes[*node].figures.estimated_ns = model->nodes[*node].figures.of[TOTAL_TIME].value;
    }
    if (model->profile->stated_totals.count)
        take_stated_totals(model);
    zone_release(&scratch);
}
