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
    uint64_t runs_begun;
};

static uint32_t node_at(struct model *model, struct table *keys, uint32_t copy, uint32_t parent,
                        struct position position)
{
    struct node_key key = {
        copy, parent, position.function, position.line, hash_string(position.path), 0};
    uint32_t index = index_for(keys, &key);

    if (index == model->code.count)
        add_record(&model->code, &(struct code_node){.parent = parent, .position = position});
    return index;
}

/* A line ran as often as a run of it began, and at least as often as its busiest instruction. */
static void count_runs(struct code_node *node, struct node_key *key, uint32_t inner_lines,
                       const struct stretch_runs *stretch)
{
    if (!node->position.line || (stretch->record->flags & ARCTALLY_STRETCH_HAS_NO_LINE))
        return;
    if (stretch->record->flags & ARCTALLY_STRETCH_BEGINS_LAST_ONLY
            ? inner_lines + 1 == stretch->record->lines_begun
            : inner_lines < stretch->record->lines_begun)
        key->runs_begun += stretch->runs;
    uint64_t least = max_of(key->runs_begun, inner_lines ? stretch->runs > 0 : stretch->runs);
    node->executions = (struct executions){max_of(node->executions.count, least), true};
}

/* The line that names a function may have no code, as when its brace has the next line. */
static void count_heading(struct model *model, struct table *keys,
                          const struct stretch_runs *stretch, struct position opening)
{
    const struct function *function = &model->functions[opening.function];

    if (!function->line || function->line >= opening.line || !function->path || !opening.path ||
        strcmp(function->path, opening.path) != 0)
        return;
    opening.line = function->line;
    uint32_t node = node_at(model, keys, stretch->copy, NO_INDEX, opening);
    ((struct code_node *)table_at(&model->code, node))->executions =
        (struct executions){stretch->runs, true};
}

static void add_stretch(struct model *model, struct table *keys, const struct stretch_runs *stretch)
{
    struct chain chain = chain_at(model, stretch->place, stretch->function);
    struct figures figures = figures_of_instructions(stretch->runs * stretch->record->instructions);
    uint32_t node = NO_INDEX;

    if (stretch->record->flags & ARCTALLY_STRETCH_IS_FIRST)
        count_heading(model, keys, stretch, chain_position(&chain, 0));
    for (size_t i = 0; i < chain.count; i++) {
        struct position position = chain_position(&chain, i);
        node = node_at(model, keys, stretch->copy, node, position);
        count_runs(table_at(&model->code, node), table_at(keys, node), position.inner_lines,
                   stretch);
        model->functions[position.function].figures.is_counted[INSTRUCTIONS] = true;
        model->functions[position.function].holds_counts |= stretch->runs > 0;
    }
    ((struct code_node *)table_at(&model->code, node))->instructions +=
        figures.of[INSTRUCTIONS].value;
    add_figures(&model->functions[innermost_position(&chain).function].figures, &figures);
    add_figures(&model->whole, &figures);
    model->opaque_runs += stretch->record->flags & ARCTALLY_STRETCH_IS_OPAQUE ? stretch->runs : 0;
    add_record(&model->stretches,
               &(struct code_stretch){place_module(stretch->place), stretch->record->flow, node,
                                      stretch->record->instructions});
}

void build_code(struct model *model, const struct table *stretches)
{
    struct zone scratch = {0};
    struct table keys = KEYED_TABLE(&scratch, struct node_key, runs_begun);

    model->code = LIST(model_zone(model), struct code_node);
    model->stretches = LIST(model_zone(model), struct code_stretch);
    model->whole.is_counted[INSTRUCTIONS] = has_blocks(&model->profile->tally);
    EACH (const struct stretch_runs, stretch, stretches)
        add_stretch(model, &keys, stretch);
    zone_release(&scratch);
}

uint64_t *instructions_per_count(const struct model *model, const bool *is_selected)
{
    const struct tally *tally = &model->profile->tally;
    const struct code_stretch *stretches = model->stretches.records;
    const struct code_node *nodes = model->code.records;
    uint64_t *of_counters = allocate(tally->counters.count, sizeof *of_counters);

    for (size_t i = 0; i < model->stretches.count;) {
        uint32_t module = stretches[i].module;
        uint64_t *of_flows =
            allocate(tally_module(tally, module)->description->flow_count, sizeof *of_flows);
        for (; i < model->stretches.count && stretches[i].module == module; i++)
            if (is_selected[nodes[stretches[i].node].position.function])
                of_flows[stretches[i].flow] += stretches[i].instructions;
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
