#include "instruction_shares.h"

#include "arcs.h"
#include "call_tree.h"
#include "counted_stacks.h"
#include "tool/util/memory.h"

static void add_total(struct figures *figures, uint64_t instructions)
{
    figures->of[TOTAL_INSTRUCTIONS].value += instructions;
    figures->is_counted[TOTAL_INSTRUCTIONS] |= instructions > 0;
}

/* Only a function's outermost node on a stack counts, so that a recursion does so once. */
static void add_totals(struct model *model, const struct table *nodes)
{
    EACH (const struct counted_node, node, nodes) {
        const struct counted_node *parent =
            node->parent == NO_INDEX ? NULL : table_at(nodes, node->parent);
        if (node->outer != NO_INDEX)
            continue;
        struct arc *arc = table_find(
            &model->arcs, (uint32_t[]){parent ? parent->function : OUTSIDE, node->function});
        add_total(&model->functions[node->function].figures, node->under);
        if (arc && node->under)
            add_total(more_figures(model, arc), node->under);
    }
}

static void mark_estimates(struct model *model, const struct table *nodes, struct zone *scratch)
{
    uint32_t *estimates = allocate_in(scratch, model->function_count, sizeof *estimates);

    EACH (const struct counted_node, node, nodes)
        estimates[node->function] |= node->under ? node->estimates : 0;
    for (size_t i = 0; i < model->function_count; i++) {
        struct figures *figures = &model->functions[i].figures;
        figures->has_shared_callees = estimates[i] & TOTAL_IS_ESTIMATE;
        figures->is_counted[TOTAL_INSTRUCTIONS] |= figures->is_counted[INSTRUCTIONS];
    }
    EACH (struct arc, arc, &model->arcs) {
        arc->has_instructions = model->functions[arc->callee].figures.is_counted[INSTRUCTIONS] ||
                                (arc->more && arc->more->is_counted[TOTAL_INSTRUCTIONS]);
        arc->has_shared_callees = arc->has_instructions && estimates[arc->callee] & ARC_IS_ESTIMATE;
    }
}

static void make_tree(struct model *model, const struct table *nodes, struct zone *scratch)
{
    uint32_t *numbers = allocate_in(scratch, nodes->count, sizeof *numbers);

    EACH (const struct counted_node, node, nodes) {
        numbers[table_index(nodes, node)] = model->instruction_tree.count;
        if (node->under)
            add_record(
                &model->instruction_tree,
                &(struct call_node){node->parent == NO_INDEX ? NO_INDEX : numbers[node->parent],
                                    node->function, node->is_inlined,
                                    .figures.of[INSTRUCTIONS].value = node->own});
    }
}

void share_instructions(struct model *model)
{
    struct zone scratch = {0};

    model->instruction_tree = LIST(model_zone(model), struct call_node);
    if (!model->whole.is_counted[INSTRUCTIONS])
        return;
    struct counted_work work = whole_work(model, &scratch);
    struct table nodes = stack_counts(model, &work, INSTRUCTIONS, &scratch);
    make_tree(model, &nodes, &scratch);
    add_totals(model, &nodes);
    model->whole.of[TOTAL_INSTRUCTIONS] = model->whole.of[INSTRUCTIONS];
    model->whole.is_counted[TOTAL_INSTRUCTIONS] = true;
    mark_estimates(model, &nodes, &scratch);
    zone_release(&scratch);
}
