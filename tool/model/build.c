#include "build.h"

#include "arcs.h"
#include "code.h"
#include "instruction_shares.h"
#include "locations.h"
#include "stacks.h"
#include "tool/input/flows.h"
#include "tool/util/memory.h"
#include "work_doubts.h"

#include <stdlib.h>

static void fold_nodes(struct model *model)
{
    for (size_t i = 0; i < model->node_count; i++) {
        struct stack_node *node = &model->nodes[i];
        node->is_folded = node->parent != NO_INDEX && model->functions[node->function].is_folded;
        if (!node->is_folded)
            continue;
        node->function = model->nodes[node->parent].function;
        node->line = model->nodes[node->parent].line;
        node->path = model->nodes[node->parent].path;
    }
}

static void find_owners(struct model *model)
{
    for (uint32_t i = 0; i < model->node_count; i++) {
        struct stack_node *node = &model->nodes[i];
        const struct function *function = &model->functions[node->function];
        uint32_t above = node->parent == NO_INDEX ? i : model->nodes[node->parent].owner;
        const struct function *owner = &model->functions[model->nodes[above].function];
        node->owner =
            !is_own_function(function) && (is_own_function(owner) ||
                                           (owner->is_instrumented && !function->is_instrumented))
                ? above
                : i;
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
    const struct table *frames = &profile->tally.frames;
    struct zone scratch = {0};
    uint32_t *frame_functions = allocate_in(&scratch, frames->count, sizeof *frame_functions);

    model->profile = profile;
    model->scope = scope;
    model->arcs = KEYED_TABLE(zone, struct arc, calls);
    EACH (const struct total_frame, frame, frames)
        frame_functions[table_index(frames, frame)] =
            call_graph_function(&profile->graph, frame->place);
    struct table stretches = list_stretch_runs(profile, scope.has_unrun_code, &scratch);
    EACH (struct stretch_runs, stretch, &stretches)
        stretch->function = call_graph_function(&profile->graph, stretch->place);
    if (zone->exhausted)
        checked(NULL);
    struct restored_calls restored = restore_tail_calls(profile, frame_functions, &scratch);
    build_locations(model, frame_functions, &restored.calls, &stretches);
    build_stacks(model, frame_functions, &restored);
    build_code(model, &stretches);
    zone_release(&scratch);
    fold_nodes(model);
    find_owners(model);
    settle_doubts_of_work(model);
    add_calls(model);
    add_samples(model);
    if (!scope.omits_arcs && profile->has_stacks)
        build_arcs(model);
    share_instructions(model);
    return model;
}
