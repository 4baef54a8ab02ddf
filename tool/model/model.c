#include "model.h"

#include "tool/input/log_view.h"
#include "tool/symbols/names.h"
#include "tool/util/memory.h"
#include "tool/util/progress.h"

#include <stdlib.h>

struct span *inclusive_time(const struct model *model, const uint32_t *groups, size_t group_count)
{
    struct span *totals = allocate(group_count, sizeof *totals);
    uint32_t *open = allocate(group_count, sizeof *open);
    const struct stack_node *nodes = model->nodes;

    for (uint32_t root = 0; root < model->node_count; root++) {
        for (uint32_t at = nodes[root].parent == NO_INDEX ? root : NO_INDEX; at != NO_INDEX;) {
            if (groups[at] != NO_INDEX && open[groups[at]]++ == 0)
                add_span(&totals[groups[at]], nodes[at].total);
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
    return totals;
}

/* Less than a period is only what came after the last sample. */
static bool is_unsampled_time_worth_showing(const struct tally *tally)
{
    uint64_t unsampled = 0;
    EACH (const struct total_frame, frame, &tally->frames)
        unsampled += frame->place == PLACE_UNSAMPLED ? frame->nanoseconds : 0;
    return unsampled >= tally->summary.sample_period_ns;
}

static bool has_thread(const struct model *model, uint32_t thread)
{
    return !model->scope.threads || model->scope.threads[thread];
}

static bool is_folded(const struct model *model, uint32_t function)
{
    return model->scope.folds_std && model->functions[function].is_folded;
}

bool model_has_call(const struct model *model, const struct call *call)
{
    return has_thread(model, call->thread) && !is_folded(model, call->callee);
}

static void build_nodes(struct model *model)
{
    const struct tally *tally = &model->profile->tally;
    const struct total_frame *frames = tally->frames.records;
    bool shows_unsampled = is_unsampled_time_worth_showing(tally);

    model->node_count = tally->frames.count;
    model->nodes = allocate(model->node_count, sizeof *model->nodes);
    for (size_t i = 0; i < model->node_count; i++) {
        bool is_unsampled = frames[i].place == PLACE_UNSAMPLED;
        struct span self = {frames[i].nanoseconds, frames[i].samples};
        if ((is_unsampled && !shows_unsampled) || !has_thread(model, frames[i].thread))
            self = (struct span){0};
        uint32_t function = call_graph_function(&model->profile->graph, frames[i].place);
        model->nodes[i] =
            (struct stack_node){frames[i].parent, function, NO_INDEX, NO_INDEX, self, self, false};
        add_span(&model->cpu, self);
        model->unsampled_ns += is_unsampled ? self.nanoseconds : 0;
    }
    for (size_t i = model->node_count; i-- > 0;) {
        struct stack_node *node = &model->nodes[i];
        if (node->parent == NO_INDEX)
            continue;
        struct stack_node *parent = &model->nodes[node->parent];
        add_span(&parent->total, node->total);
        node->next_sibling = parent->first_child;
        parent->first_child = (uint32_t)i;
    }
}

static void build_functions(struct model *model)
{
    const struct tally *tally = &model->profile->tally;
    const struct call_graph *graph = &model->profile->graph;

    model->function_count = graph->functions.count;
    model->functions = allocate(model->function_count, sizeof *model->functions);
    for (size_t i = 0; i < model->function_count; i++) {
        const struct source_function *source = graph_function(graph, i);
        const struct module_function *range = source->range;
        model->functions[i] = (struct function){
            .name = function_name(tally, source),
            .module = module_name(tally, source->place),
            .file = range ? tally_description(tally, source->place)->strings + range->file : "",
            .line = range ? range->line : 0,
            .kind = source->kind,
            .is_instrumented = is_instrumented(range),
            .is_folded = model->scope.folds_std && is_std_symbol(source->symbol),
            .figures.has_calls = is_instrumented(range) || i == OUTSIDE,
        };
    }
}

static void fold_nodes(struct model *model)
{
    for (size_t i = 0; i < model->node_count; i++) {
        struct stack_node *node = &model->nodes[i];
        node->is_folded = node->parent != NO_INDEX && is_folded(model, node->function);
        if (node->is_folded)
            node->function = model->nodes[node->parent].function;
    }
}

static void add_calls(struct model *model)
{
    EACH (const struct call, call, &model->profile->graph.calls) {
        if (!model_has_call(model, call))
            continue;
        struct figures *callee = &model->functions[call->callee].figures;
        callee->calls += call->count;
        callee->has_calls = true;
        model->calls += call->count;
    }
}

struct counted_arc {
    uint32_t key[2];
    uint64_t calls;
};

/* Keys are made a batch ahead: a look-up of one that was just stored in halves waits for the
   look-up before it, and each of those misses the cache. */
static void add_counted_arcs(struct model *model)
{
    enum { BATCH = 256 };
    const struct table *calls = &model->profile->graph.calls;
    struct counted_arc batch[BATCH];

    table_reserve(&model->arcs, calls->count);
    for (size_t next = 0; next < calls->count;) {
        size_t count = 0;
        for (; next < calls->count && count < BATCH; next++) {
            const struct call *call = table_at(calls, next);
            /* Counts don't say on whose behalf folded code made a call, so it is like plain code.
             */
            uint32_t caller = is_folded(model, call->caller) ? OUTSIDE : call->caller;
            if (model_has_call(model, call))
                batch[count++] = (struct counted_arc){{caller, call->callee}, call->count};
        }
        for (size_t i = 0; i < count; i++) {
            struct arc *arc = checked(table_intern(&model->arcs, batch[i].key));
            arc->figures.calls += batch[i].calls;
            arc->figures.has_calls = true;
        }
    }
}

static uint32_t sampled_arc(struct model *model, const struct stack_node *node)
{
    if (node->parent == NO_INDEX || !node->total.nanoseconds)
        return NO_INDEX;
    uint32_t key[] = {model->nodes[node->parent].function, node->function};
    /* An instrumented function that never called itself has only gone on in a clone. */
    bool is_step = key[0] == key[1] && model->functions[key[0]].is_instrumented;
    const struct arc *arc =
        is_step ? table_find(&model->arcs, key) : checked(table_intern(&model->arcs, key));
    return arc ? table_index(&model->arcs, arc) : NO_INDEX;
}

static uint32_t outside_arc(struct model *model, const struct stack_node *node)
{
    if (node->parent != NO_INDEX && !model->nodes[node->parent].is_folded &&
        model->functions[model->nodes[node->parent].function].is_instrumented)
        return NO_INDEX;
    const struct arc *arc = table_find(&model->arcs, &(uint32_t[]){OUTSIDE, node->function});
    return arc ? table_index(&model->arcs, arc) : NO_INDEX;
}

/* Leaves each node's arc in `groups`. */
static void add_arc_times(struct model *model, uint32_t *groups,
                          uint32_t (*arc_of)(struct model *, const struct stack_node *))
{
    for (size_t i = 0; i < model->node_count; i++) {
        const struct stack_node *node = &model->nodes[i];
        groups[i] = node->is_folded ? groups[node->parent] : arc_of(model, node);
        if (groups[i] != NO_INDEX)
            add_span(&((struct arc *)table_at(&model->arcs, groups[i]))->figures.self, node->self);
    }
    struct span *totals = inclusive_time(model, groups, model->arcs.count);
    EACH (struct arc, arc, &model->arcs)
        add_span(&arc->figures.total, totals[table_index(&model->arcs, arc)]);
    free(totals);
}

static void add_function_times(struct model *model, const uint32_t *groups)
{
    struct span *totals = inclusive_time(model, groups, model->function_count);
    for (size_t i = 0; i < model->function_count; i++)
        add_span(&model->functions[i].figures.total, totals[i]);
    free(totals);
}

static void add_times(struct model *model)
{
    uint32_t *groups = allocate(model->node_count, sizeof *groups);

    for (size_t i = 0; i < model->node_count; i++) {
        groups[i] = model->nodes[i].function;
        add_span(&model->functions[groups[i]].figures.self, model->nodes[i].self);
    }
    add_function_times(model, groups);
    free(groups);
}

/* The time of <outside> is that of its arcs. */
static void add_arcs(struct model *model)
{
    uint32_t *groups = allocate(model->node_count, sizeof *groups);

    add_counted_arcs(model);
    add_arc_times(model, groups, sampled_arc);
    add_arc_times(model, groups, outside_arc);
    for (size_t i = 0; i < model->node_count; i++)
        groups[i] = groups[i] == NO_INDEX ? NO_INDEX : OUTSIDE;
    add_function_times(model, groups);
    free(groups);
}

struct model *model_build_scoped(struct profile *profile, struct model_scope scope)
{
    if (profile->log)
        return log_model(profile);

    struct model *model = allocate(1, sizeof *model);
    progress_step("adding up calls and time");
    model->profile = profile;
    model->scope = scope;
    model->arcs = KEYED_TABLE(&profile->tally.zone, struct arc, figures);
    build_nodes(model);
    if (profile->tally.zone.exhausted)
        checked(NULL);
    build_functions(model);
    fold_nodes(model);
    add_calls(model);
    add_times(model);
    if (!scope.omits_arcs)
        add_arcs(model);
    return model;
}

struct model *model_build(struct profile *profile)
{
    return model_build_scoped(profile, (struct model_scope){0});
}
