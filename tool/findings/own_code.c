#include "own_code.h"

#include "tool/util/compare.h"
#include "tool/util/memory.h"

static int compare_times(const void *left, const void *right)
{
    const struct own_time *a = left;
    const struct own_time *b = right;

    return FIRST_ORDER(compare_figures(&a->figures, &b->figures, SELF_TIME),
                       (a->function > b->function) - (a->function < b->function));
}

struct table time_of_own_functions(const struct model *model)
{
    struct table times = KEYED_TABLE(model_zone(model), struct own_time, figures);

    for (size_t i = 0; i < model->node_count; i++) {
        const struct stack_node *node = &model->nodes[i];
        const struct function *owner = function_of_node(model, node->owner);
        if (is_own_function(owner) && has_reach(&node->figures, AT_TOP))
            add_reach(&((struct own_time *)record_for(&times, &owner))->figures, &node->figures,
                      AT_TOP);
    }
    sort_records(&times, compare_times);
    return times;
}
