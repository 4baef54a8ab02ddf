#include "stacks.h"

#include "tool/util/memory.h"

/* Less than a period is only what came after the last sample. */
static bool is_unsampled_time_worth_showing(const struct tally *tally)
{
    uint64_t unsampled = 0;
    EACH (const struct total_frame, frame, &tally->frames)
        unsampled += frame->place == PLACE_UNSAMPLED ? frame->nanoseconds : 0;
    return unsampled >= tally->summary.sample_period_ns;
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

static void add_flat_totals(struct model *model)
{
    for (size_t i = 0; i < model->node_count; i++)
        model->nodes[i].figures.of[TOTAL_TIME] = (struct amount){0};
    EACH (const struct flat_time, time, &model->profile->flat_times)
        add_amount(&model->nodes[time->frame].figures.of[TOTAL_TIME],
                   (struct amount){time->total_ns, time->total_samples});
}

void build_stacks(struct model *model)
{
    const struct tally *tally = &model->profile->tally;
    const struct total_frame *frames = tally->frames.records;
    bool shows_unsampled = is_unsampled_time_worth_showing(tally);

    model->node_count = tally->frames.count;
    model->nodes = allocate_in(model_zone(model), model->node_count, sizeof *model->nodes);
    for (uint32_t i = 0; i < model->node_count; i++) {
        bool is_unsampled = frames[i].place == PLACE_UNSAMPLED;
        struct figures figures = is_unsampled && !shows_unsampled
                                     ? (struct figures){0}
                                     : figures_of_time(frames[i].nanoseconds, frames[i].samples);
        uint32_t function = call_graph_function(&model->profile->graph, frames[i].place);
        model->nodes[i] =
            (struct stack_node){frames[i].parent, function, NO_INDEX, NO_INDEX, i, false, figures};
        add_figures(&model->whole, &figures);
        model->unsampled_ns += is_unsampled ? figures.of[SELF_TIME].value : 0;
    }
    link_nodes(model);
    if (model->profile->is_flat)
        add_flat_totals(model);
}
