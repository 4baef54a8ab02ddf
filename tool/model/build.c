#include "build.h"

#include "arcs.h"
#include "stacks.h"
#include "tool/symbols/names.h"
#include "tool/util/memory.h"

#include <stdlib.h>

static void build_functions(struct model *model)
{
    struct tally *tally = &model->profile->tally;
    const struct call_graph *graph = &model->profile->graph;

    model->function_count = graph->functions.count;
    model->functions = allocate_in(&tally->zone, model->function_count, sizeof *model->functions);
    for (size_t i = 0; i < model->function_count; i++) {
        const struct source_function *source = graph_function(graph, i);
        const struct module_function *range = source->range;
        model->functions[i] = (struct function){
            .identity = source->identity,
            .name = function_name(tally, source),
            .symbol = source->symbol,
            .module = module_name(tally, source->place),
            .file = range ? tally_description(tally, source->place)->strings + range->file : "",
            .line = range ? range->line : 0,
            .place = source->place,
            .kind = source->kind,
            .is_instrumented = is_instrumented(range),
            .is_folded = model->scope.folds_std && is_std_symbol(source->symbol),
            .figures.is_counted[CALL_COUNT] = is_instrumented(range) || i == OUTSIDE,
        };
    }
}

static void fold_nodes(struct model *model)
{
    for (size_t i = 0; i < model->node_count; i++) {
        struct stack_node *node = &model->nodes[i];
        node->is_folded = node->parent != NO_INDEX && model->functions[node->function].is_folded;
        if (node->is_folded)
            node->function = model->nodes[node->parent].function;
    }
}

static void add_calls(struct model *model)
{
    EACH (const struct call, call, &model->profile->graph.calls) {
        if (!shows_calls_to(model, call->callee))
            continue;
        struct figures *callee = &model->functions[call->callee].figures;
        callee->of[CALL_COUNT].value += call->count;
        callee->is_counted[CALL_COUNT] = true;
        model->whole.of[CALL_COUNT].value += call->count;
    }
    model->whole.is_counted[CALL_COUNT] = true;
}

static void add_samples(struct model *model)
{
    uint32_t *groups = allocate(model->node_count, sizeof *groups);

    for (size_t i = 0; i < model->node_count; i++)
        groups[i] = model->nodes[i].function;
    add_stack_figures(model, groups, model->function_count, &model->functions->figures,
                      sizeof *model->functions);
    free(groups);
}

struct model *model_build(struct profile *profile, struct model_scope scope)
{
    struct zone *zone = profile_zone(profile);
    struct model *model = allocate_in(zone, 1, sizeof *model);

    model->profile = profile;
    model->scope = scope;
    model->arcs = KEYED_TABLE(zone, struct arc, figures);
    build_stacks(model);
    if (zone->exhausted)
        checked(NULL);
    build_functions(model);
    fold_nodes(model);
    add_calls(model);
    add_samples(model);
    if (!scope.omits_arcs && !profile->is_flat)
        build_arcs(model);
    return model;
}
