#include "call_tree.h"

#include "tool/util/memory.h"

bool continues_parent(const struct model *model, const struct stack_node *node)
{
    return node->parent != NO_INDEX && model->nodes[node->parent].function == node->function &&
           !table_find(&model->arcs, &(uint32_t[]){node->function, node->function});
}

static struct call_tree call_tree_of(const struct model *model)
{
    struct table nodes = KEYED_TABLE(model_zone(model), struct call_node, figures);
    uint32_t *merged = allocate_in(nodes.zone, model->node_count, sizeof *merged);

    for (size_t i = 0; i < model->node_count; i++) {
        const struct stack_node *node = &model->nodes[i];
        if (!has_reach(&node->figures, ON_STACK))
            continue;
        uint32_t parent = node->parent == NO_INDEX ? NO_INDEX : merged[node->parent];
        struct call_node *target =
            continues_parent(model, node)
                ? table_at(&nodes, parent)
                : record_for(&nodes, &(struct call_node){.parent = parent,
                                                         .function = node->function,
                                                         .is_inlined = node->is_inlined});
        add_reach(&target->figures, &node->figures, AT_TOP);
        merged[i] = table_index(&nodes, target);
    }
    return (struct call_tree){nodes.records, nodes.count,
                              allocate_in(nodes.zone, nodes.count, sizeof(uint32_t)), merged};
}

struct call_tree tree_for(const struct model *model, enum figure figure)
{
    if (figure_kinds[figure].reach != IN_CODE)
        return call_tree_of(model);
    const struct table *nodes = &model->instruction_tree;
    return (struct call_tree){nodes->records, nodes->count,
                              allocate_in(model_zone(model), nodes->count, sizeof(uint32_t)), NULL};
}

size_t call_tree_stack(const struct call_tree *tree, size_t node)
{
    size_t depth = 0;
    for (; node != NO_INDEX; node = tree->nodes[node].parent)
        tree->stack[depth++] = (uint32_t)node;
    return depth;
}
