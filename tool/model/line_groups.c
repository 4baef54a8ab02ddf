#include "line_groups.h"

#include "lib/base/hash.h"
#include "locations.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <stdlib.h>

static struct group *line_group(struct table *groups, const struct model *model,
                                struct position position)
{
    const uint64_t key[] = {position.line ? hash_string(position.path) : position.function,
                            position.line};
    struct group *group = record_for(groups, key);

    if (group->name)
        return group;
    group->position = position;
    group->name = position.line
                      ? format_in(groups->zone, "%s:%" PRIu32, position.path, position.line)
                      : model->functions[position.function].name;
    return group;
}

/* A template's line belongs to all its instances. */
static void prefer_busier(struct group *group, const struct model *model, uint32_t function)
{
    enum figure figure = is_measured(&model->whole, SELF_ALLOCATED) ? SELF_ALLOCATED : SELF_TIME;

    if (compare_figures(&model->functions[function].figures,
                        &model->functions[group->position.function].figures, figure) < 0)
        group->position.function = function;
}

void group_by_line(struct table *groups, const struct model *model, const bool *is_selected)
{
    uint32_t *of_node = allocate(model->node_count, sizeof *of_node);

    for (size_t i = 0; i < model->node_count; i++) {
        const struct stack_node *node = &model->nodes[i];
        of_node[i] = NO_INDEX;
        if (!is_selected[node->function])
            continue;
        struct group *group = line_group(groups, model, position_of_node(node));
        prefer_busier(group, model, node->function);
        of_node[i] = table_index(groups, group);
    }
    ADD_STACK_FIGURES(model, of_node, groups, struct group);
    free(of_node);

    EACH (const struct code_node, node, &model->code) {
        struct figures instructions = figures_of_instructions(node->instructions);
        if (!is_selected[node->position.function])
            continue;
        struct group *group = line_group(groups, model, node->position);
        prefer_busier(group, model, node->position.function);
        add_figures(&group->figures, &instructions);
        add_executions(&group->executions, node->executions);
    }
    EACH (const struct call, call, &model->profile->graph.calls) {
        struct chain chain = chain_of_call(model, call);
        struct position position = innermost_position(&chain);
        struct figures calls = figures_of_calls(call->count);
        if (call->site && is_selected[position.function] && shows_calls_to(model, call->callee) &&
            shows_calls_to(model, position.function))
            add_figures(&line_group(groups, model, position)->figures, &calls);
    }
}
