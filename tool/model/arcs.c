#include "arcs.h"

#include "locations.h"
#include "tool/util/memory.h"

#include <stdlib.h>

struct counted_arc {
    uint32_t key[2];
    uint64_t calls;
};

/* Counts don't say on whose behalf folded code made a call, so it is like plain code. */
static uint32_t shown_caller(const struct model *model, uint32_t caller)
{
    return shows_calls_to(model, caller) ? caller : OUTSIDE;
}

/* Adds an arc to each inlined function around a call, and returns the innermost. */
static uint32_t link_callers(struct model *model, const struct call *call)
{
    if (!model->locations.count || !call->count)
        return call->caller;
    struct chain chain = chain_of_call(model, call);
    uint32_t caller = call->caller;

    for (size_t i = 1; i < chain.count; i++) {
        uint32_t inlined = chain_position(&chain, i).function;
        if (shows_calls_to(model, caller))
            record_for(&model->arcs, (uint32_t[]){caller, inlined});
        model->functions[inlined].holds_counts = true;
        caller = inlined;
    }
    return caller;
}

/* Keys are made a batch ahead: a look-up of one that was just stored in halves waits for the
   look-up before it, and each of those misses the cache. */
static void add_counted_arcs(struct model *model)
{
    enum { BATCH = 256 };
    const struct table *calls = &model->profile->graph.calls;
    struct counted_arc batch[BATCH];

    table_expect(&model->arcs, calls->count);
    for (size_t next = 0; next < calls->count;) {
        size_t count = 0;
        for (; next < calls->count && count < BATCH; next++) {
            const struct call *call = table_at(calls, next);
            if (shows_calls_to(model, call->callee))
                batch[count++] = (struct counted_arc){
                    {shown_caller(model, link_callers(model, call)), call->callee}, call->count};
        }
        for (size_t i = 0; i < count; i++) {
            if (i + PREFETCH_DISTANCE < count)
                table_prefetch(&model->arcs, batch[i + PREFETCH_DISTANCE].key);
            struct arc *arc = record_for(&model->arcs, batch[i].key);
            arc->calls += batch[i].calls;
            arc->is_counted = true;
        }
    }
}

static uint32_t sampled_arc(struct model *model, const struct stack_node *node)
{
    if (node->parent == NO_INDEX || !has_reach(&node->figures, ON_STACK))
        return NO_INDEX;
    uint32_t key[] = {model->nodes[node->parent].function, node->function};
    /* An instrumented function that never called itself has only gone on in a clone. */
    bool is_step = key[0] == key[1] && model->functions[key[0]].is_instrumented;
    const struct arc *arc = is_step ? table_find(&model->arcs, key) : record_for(&model->arcs, key);
    return arc ? table_index(&model->arcs, arc) : NO_INDEX;
}

static uint32_t outside_arc(struct model *model, const struct stack_node *node)
{
    if (node->is_inlined || (node->parent != NO_INDEX && !model->nodes[node->parent].is_folded &&
                             function_of_node(model, node->parent)->is_instrumented))
        return NO_INDEX;
    const struct arc *arc = table_find(&model->arcs, &(uint32_t[]){OUTSIDE, node->function});
    return arc ? table_index(&model->arcs, arc) : NO_INDEX;
}

struct figures *more_figures(const struct model *model, struct arc *arc)
{
    if (!arc->more)
        arc->more = allocate_in(model_zone(model), 1, sizeof *arc->more);
    return arc->more;
}

static void add_to_arcs(struct model *model, const uint32_t *arcs)
{
    struct sampled {
        uint64_t arc;
        struct figures figures;
    };
    struct zone scratch = {0};
    struct table all = KEYED_TABLE(&scratch, struct sampled, figures);
    uint32_t *groups = allocate_in(&scratch, model->node_count, sizeof *groups);

    for (size_t i = 0; i < model->node_count; i++)
        groups[i] = arcs[i] == NO_INDEX ? NO_INDEX : index_for(&all, &(uint64_t){arcs[i]});
    ADD_STACK_FIGURES(model, groups, &all, struct sampled);
    EACH (const struct sampled, sampled, &all)
        add_figures(more_figures(model, table_at(&model->arcs, sampled->arc)), &sampled->figures);
    zone_release(&scratch);
}

/* Leaves each node's arc in `groups`. */
static void add_samples(struct model *model, uint32_t *groups,
                        uint32_t (*arc_of)(struct model *, const struct stack_node *))
{
    for (size_t i = 0; i < model->node_count; i++) {
        const struct stack_node *node = &model->nodes[i];
        groups[i] = node->is_folded ? groups[node->parent] : arc_of(model, node);
    }
    add_to_arcs(model, groups);
    for (size_t i = 0; i < model->node_count; i++) {
        const struct stack_node *node = &model->nodes[i];
        if (!node->has_estimated_step || node->is_folded || groups[i] == NO_INDEX)
            continue;
        struct figures *figures = more_figures(model, table_at(&model->arcs, groups[i]));
        figures->estimated_ns = min_of(figures->of[TOTAL_TIME].value,
                                       figures->estimated_ns + node->figures.of[TOTAL_TIME].value -
                                           node->figures.estimated_ns);
    }
}

void build_arcs(struct model *model)
{
    uint32_t *groups = allocate(model->node_count, sizeof *groups);
    struct figures outside = {0};

    add_counted_arcs(model);
    add_samples(model, groups, sampled_arc);
    add_samples(model, groups, outside_arc);

    /* The total time of <outside> is that of its arcs. */
    for (size_t i = 0; i < model->node_count; i++)
        groups[i] = groups[i] == NO_INDEX ? NO_INDEX : 0;
    add_stack_figures(model, groups, 1, &outside, sizeof outside);
    add_reach(&model->functions[OUTSIDE].figures, &outside, ON_STACK);
    free(groups);
}
