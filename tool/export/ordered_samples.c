#include "ordered_samples.h"

#include "thread_stamps.h"
#include "tool/util/memory.h"

#include <inttypes.h>

/* A stack's stamps can add up to more than its figure, since figures are set against the
   processes' own CPU time, and a joined stamp names only one of its samples' stacks. */
struct budget {
    uint64_t stamped, left;
};

struct orderer {
    const struct export_request *request;
    const struct call_tree *tree;
    struct budget *budgets; /* by node of the tree */
    struct table all_series;
    const char *next_name; /* of the series that the next sample starts, or NULL */
};

/* NO_INDEX if the stamp is not of the request's figure. */
static uint32_t tree_node_of(const struct orderer *orderer, const struct stamp *stamp)
{
    const struct model *model = orderer->request->model;
    uint32_t node = node_of_stamp(model, stamp);

    return node == NO_INDEX || figure_of_frame(tally_frame(&model->profile->tally, stamp->frame)) !=
                                   orderer->request->figure
               ? NO_INDEX
               : orderer->tree->of_stack_node[node];
}

static void start_series(struct orderer *orderer, const char *name)
{
    struct sample_series series = {name, LIST(orderer->all_series.zone, struct weighted_sample)};

    add_record(&orderer->all_series, &series);
    orderer->next_name = NULL;
}

static void add_sample(struct orderer *orderer, size_t node, uint64_t weight)
{
    if (!weight)
        return;
    if (orderer->next_name)
        start_series(orderer, orderer->next_name);

    struct sample_series *series = table_at(&orderer->all_series, orderer->all_series.count - 1);
    struct weighted_sample *last =
        series->samples.count ? table_at(&series->samples, series->samples.count - 1) : NULL;
    if (last && last->node == node)
        last->weight += weight;
    else
        add_record(&series->samples, &(struct weighted_sample){weight, node});
    orderer->budgets[node].left -= weight;
}

static void add_thread(struct orderer *orderer, const struct stamped_thread *thread)
{
    if (orderer->request->parts_threads)
        orderer->next_name =
            format_string("%s (tid %" PRIu32 ", pid %" PRIu32 ")", stamped_thread_name(thread),
                          thread->key.tid, thread->key.pid);
    EACH (const struct stamp, stamp, &thread->stamps) {
        uint32_t node = tree_node_of(orderer, stamp);
        if (node == NO_INDEX)
            continue;
        struct budget *budget = &orderer->budgets[node];
        uint64_t weight = budget->stamped > budget->left
                              ? in_proportion(stamp->nanoseconds, budget->left, budget->stamped)
                              : stamp->nanoseconds;
        add_sample(orderer, node, min_of(weight, budget->left));
        budget->stamped -= stamp->nanoseconds;
    }
}

struct table ordered_samples(const struct export_request *request, const struct call_tree *tree)
{
    struct zone *zone = model_zone(request->model);
    struct table threads = stamps_by_thread(request->model);
    struct orderer orderer = {request, tree,
                              allocate_in(zone, tree->node_count, sizeof(struct budget)),
                              LIST(zone, struct sample_series), request->title};

    for (size_t i = 0; i < tree->node_count; i++)
        orderer.budgets[i].left = tree->nodes[i].figures.of[request->figure].value;
    EACH (const struct stamped_thread, thread, &threads)
        EACH (const struct stamp, stamp, &thread->stamps) {
            uint32_t node = tree_node_of(&orderer, stamp);
            if (node != NO_INDEX)
                orderer.budgets[node].stamped += stamp->nanoseconds;
        }
    EACH (const struct stamped_thread, thread, &threads)
        add_thread(&orderer, thread);
    if (request->parts_threads)
        orderer.next_name = "<no time stamp>";
    for (size_t i = 0; i < tree->node_count; i++)
        add_sample(&orderer, i, orderer.budgets[i].left);
    if (!orderer.all_series.count)
        start_series(&orderer, request->title);
    return orderer.all_series;
}
