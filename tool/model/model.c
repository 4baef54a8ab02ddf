#include "model.h"

#include "tool/symbols/shorten.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char *inlined_mark(const struct function *function)
{
    if (!function->is_inlined)
        return "";
    return function->has_real_copy ? PARTLY_INLINED_MARK : INLINED_MARK;
}

const char *function_title(const struct model *model, const struct function *function)
{
    if (!function->is_inlined)
        return function->source_name;
    return format_in(model_zone(model), "%s%s", function->source_name, inlined_mark(function));
}

const char *short_name(const struct model *model, const struct function *function)
{
    enum { ROOM = 48 };
    return *shortened_names(model_zone(model), &function->source_name, 1, ROOM);
}

const char *line_name(const char *path, uint32_t line)
{
    return format_string("%s:%" PRIu32, base_name(path), line);
}

const bool *all_selected(const struct model *model)
{
    return memset(allocate_in(model_zone(model), model->function_count, sizeof(bool)), true,
                  model->function_count);
}

void add_stack_figures(const struct model *model, const uint32_t *groups, size_t group_count,
                       struct figures *first, size_t stride)
{
    uint32_t *open = allocate(group_count, sizeof *open);
    const struct stack_node *nodes = model->nodes;

    for (uint32_t root = 0; root < model->node_count; root++) {
        for (uint32_t at = nodes[root].parent == NO_INDEX ? root : NO_INDEX; at != NO_INDEX;) {
            uint32_t owner = nodes[at].first_child == NO_INDEX ? groups[nodes[at].owner] : NO_INDEX;
            if (owner != NO_INDEX)
                add_top((void *)((char *)first + owner * stride), &nodes[at].figures, true);
            if (groups[at] != NO_INDEX) {
                struct figures *sum = (void *)((char *)first + groups[at] * stride);
                add_top(sum, &nodes[at].figures, false);
                if (open[groups[at]]++ == 0)
                    add_reach(sum, &nodes[at].figures, ON_STACK);
            }
            uint32_t next = nodes[at].first_child;
            for (; next == NO_INDEX && at != NO_INDEX; at = nodes[at].parent) {
                if (groups[at] != NO_INDEX)
                    open[groups[at]]--;
                next = nodes[at].next_sibling;
            }
            at = next;
        }
    }
    free(open);
}
