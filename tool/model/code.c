#include "code.h"

#include "lib/base/hash.h"
#include "locations.h"
#include "tool/input/flows.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

/* Indexed like the code nodes. */
struct node_key {
    uint32_t copy, parent, function, line;
    uint64_t path_hash;
};

static uint32_t node_at(struct model *model, struct table *keys, uint32_t copy, uint32_t parent,
                        struct position position)
{
    struct node_key key = {copy, parent, position.function, position.line,
                           hash_string(position.path)};
    uint32_t index = index_for(keys, &key);

    if (index == model->code.count)
        add_record(&model->code, &(struct code_node){.parent = parent, .position = position});
    return index;
}

/* A line ran as often as a run of it began, and at least as often as its busiest instruction. */
static void count_runs(struct line_runs *line, uint32_t inner_lines,
                       const struct arctally_stretch_record *record, uint64_t runs)
{
    if (record->flags & ARCTALLY_STRETCH_BEGINS_LAST_ONLY ? inner_lines + 1 == record->lines_begun
                                                          : inner_lines < record->lines_begun)
        line->begun += runs;
    uint64_t least = max_of(line->begun, inner_lines ? runs > 0 : runs);
    line->executions = (struct executions){max_of(line->executions.count, least), true};
}

void add_line_runs(const struct model *model, const struct code_stretch *stretch, uint64_t runs,
                   struct line_runs *lines)
{
    const struct code_node *nodes = model->code.records;
    const struct position *position = stretch->position;

    if (stretch->heading != NO_INDEX)
        lines[stretch->heading].executions = (struct executions){runs, true};
    if (!position || (stretch->record->flags & ARCTALLY_STRETCH_HAS_NO_LINE))
        return;
    for (uint32_t node = stretch->node; node != NO_INDEX; node = nodes[node].parent) {
        if (position->line)
            count_runs(&lines[node], position->inner_lines, stretch->record, runs);
        position -= nodes[node].parent != NO_INDEX;
    }
}

/* The line that names a function may have no code, as when its brace has the next line. Returns its
   node in that case, and else NO_INDEX. */
static uint32_t heading_of(struct model *model, struct table *keys,
                           const struct stretch_runs *stretch, struct position opening)
{
    const struct function *function = &model->functions[opening.function];

    if (!(stretch->record->flags & ARCTALLY_STRETCH_IS_FIRST) || !function->line ||
        function->line >= opening.line || !function->path || !opening.path ||
        strcmp(function->path, opening.path) != 0)
        return NO_INDEX;
    opening.line = function->line;
    return node_at(model, keys, stretch->copy, NO_INDEX, opening);
}

static void add_stretch(struct model *model, struct table *keys, const struct stretch_runs *stretch)
{
    struct chain chain = chain_at(model, stretch->place, stretch->function);
    struct figures figures = figures_of_instructions(stretch->runs * stretch->record->instructions);
    uint32_t node = NO_INDEX;
    uint32_t heading = heading_of(model, keys, stretch, chain_position(&chain, 0));

    for (size_t i = 0; i < chain.count; i++) {
        struct position position = chain_position(&chain, i);
        node = node_at(model, keys, stretch->copy, node, position);
        model->functions[position.function].figures.is_counted[INSTRUCTIONS] = true;
        model->functions[position.function].holds_counts |= stretch->runs > 0;
    }
    ((struct code_node *)table_at(&model->code, node))->instructions +=
        figures.of[INSTRUCTIONS].value;
    add_figures(&model->functions[innermost_position(&chain).function].figures, &figures);
    add_figures(&model->whole, &figures);
    model->opaque_runs += stretch->record->flags & ARCTALLY_STRETCH_IS_OPAQUE ? stretch->runs : 0;
    add_record(&model->stretches,
               &(struct code_stretch){stretch->place, stretch->runs, stretch->record,
                                      chain.positions ? &chain.positions[chain.count - 1] : NULL,
                                      node, heading});
}

void build_code(struct model *model, const struct table *stretches)
{
    struct zone scratch = {0};
    struct table keys = SET(&scratch, struct node_key);

    model->code = LIST(model_zone(model), struct code_node);
    model->stretches = LIST(model_zone(model), struct code_stretch);
    model->whole.is_counted[INSTRUCTIONS] = has_blocks(&model->profile->tally);
    EACH (const struct stretch_runs, stretch, stretches)
        add_stretch(model, &keys, stretch);
    struct line_runs *lines = allocate_in(&scratch, model->code.count, sizeof *lines);
    EACH (const struct code_stretch, stretch, &model->stretches)
        add_line_runs(model, stretch, stretch->runs, lines);
    EACH (struct code_node, node, &model->code)
        node->executions = lines[table_index(&model->code, node)].executions;
    zone_release(&scratch);
}

uint64_t *instructions_per_count(const struct model *model, const bool *is_selected)
{
    const struct tally *tally = &model->profile->tally;
    const struct code_stretch *stretches = model->stretches.records;
    const struct code_node *nodes = model->code.records;
    uint64_t *of_counters = allocate(tally->counters.count, sizeof *of_counters);

    for (size_t i = 0; i < model->stretches.count;) {
        uint32_t module = place_module(stretches[i].place);
        uint64_t *of_flows =
            allocate(tally_module(tally, module)->description->flow_count, sizeof *of_flows);
        for (; i < model->stretches.count && place_module(stretches[i].place) == module; i++)
            if (is_selected[nodes[stretches[i].node].position.function])
                of_flows[stretches[i].record->flow] += stretches[i].record->instructions;
        weigh_counters(tally, module, of_flows, of_counters);
        free(of_flows);
    }
    return of_counters;
}

uint64_t calls_without_instructions(const struct model *model, bool is_instrumented)
{
    uint64_t calls = 0;

    for (const struct function *f = model->functions; f < model->functions + model->function_count;
         f++)
        if (f->is_instrumented == is_instrumented && !f->figures.is_counted[INSTRUCTIONS])
            calls += f->figures.of[CALL_COUNT].value;
    return calls;
}
