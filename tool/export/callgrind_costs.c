#include "callgrind_costs.h"

#include "lib/base/hash.h"
#include "tool/model/adjacency.h"
#include "tool/model/locations.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

/* Of an arc. */
struct cost {
    uint64_t calls;
    struct events events;
    uint32_t main_line; /* the index + 1 of the line that takes what no other can hold */
};

struct assigner {
    const struct model *model;
    struct adjacency callers;
    struct cost *costs; /* indexed like the model's arcs */
    struct table lines; /* struct line_cost */
};

bool is_event(const struct model *model, enum figure figure)
{
    return figure == SELF_TIME ||
           (is_optional_count(&model->whole, figure) && figure_kinds[figure].own == figure);
}

static void add_events(const struct model *model, struct events *sum, const struct figures *more,
                       enum reach reach)
{
    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (figure_kinds[figure].reach == reach && is_event(model, figure_kinds[figure].own))
            sum->of[figure_kinds[figure].own] += more->of[figure].value;
}

static bool has_events(const struct cost *cost)
{
    return memcmp(&cost->events, &(struct events){0}, sizeof cost->events) != 0;
}

/* What has no line gets its function's first. */
static struct line_cost *line_of(struct assigner *assigner, struct position position,
                                 uint32_t callee)
{
    const struct function *function = &assigner->model->functions[position.function];
    const char *path = position.line ? position.path : function->path;
    struct line_cost key = {
        .function = position.function,
        .callee = callee,
        .line = position.line ? position.line : function->line,
        .path_hash = path == function->path ? 0 : hash_string(path) - hash_string(function->path)};
    struct line_cost *line = record_for(&assigner->lines, &key);

    line->path = path;
    return line;
}

static struct cost *cost_of(struct assigner *assigner, const struct arc *arc)
{
    return arc ? &assigner->costs[table_index(&assigner->model->arcs, arc)] : NULL;
}

static struct cost *cost_between(struct assigner *assigner, uint32_t caller, uint32_t callee)
{
    return cost_of(assigner, table_find(&assigner->model->arcs, &(uint32_t[]){caller, callee}));
}

/* Only a function's outermost frame brings time to its arc, so recursion counts once. */
static void add_outermost_times(struct assigner *assigner)
{
    const struct model *model = assigner->model;
    const struct stack_node *nodes = model->nodes;
    uint32_t *open = allocate(model->function_count, sizeof *open);

    for (uint32_t root = 0; root < model->node_count; root++) {
        for (uint32_t at = nodes[root].parent == NO_INDEX ? root : NO_INDEX; at != NO_INDEX;) {
            uint32_t caller = at == root ? OUTSIDE : nodes[nodes[at].parent].function;
            struct cost *cost = cost_between(assigner, caller, nodes[at].function);
            if (open[nodes[at].function]++ == 0 && cost &&
                has_reach(&nodes[at].figures, ON_STACK)) {
                add_events(model, &cost->events, &nodes[at].figures, ON_STACK);
                if (at != root)
                    add_events(model,
                               &line_of(assigner, position_of_node(&nodes[nodes[at].parent]),
                                        nodes[at].function)
                                    ->events,
                               &nodes[at].figures, ON_STACK);
            }
            uint32_t next = nodes[at].first_child;
            for (; next == NO_INDEX && at != NO_INDEX; at = nodes[at].parent) {
                open[nodes[at].function]--;
                next = nodes[at].next_sibling;
            }
            at = next;
        }
    }
    free(open);
}

/* An arc that samples saw, or that leads to inlined code, was taken at least once. If it leads from
   plain code to an instrumented function, that call is one of those counted from <outside>. */
static void give_one_call(struct assigner *assigner, const struct arc *arc)
{
    const struct function *caller = &assigner->model->functions[arc->caller];
    const struct function *callee = &assigner->model->functions[arc->callee];
    struct cost *outside = cost_between(assigner, OUTSIDE, arc->callee);

    if (callee->is_instrumented && !callee->is_inlined) {
        if (caller->is_instrumented || caller->kind == KIND_CUT_OFF || !outside ||
            outside->calls <= (has_events(outside) ? 1 : 0))
            return;
        outside->calls--;
    }
    cost_of(assigner, arc)->calls = 1;
}

/* A tail call or a cut stack hid the true caller. The best guess is one that the sampled caller
   calls, and then the busiest. */
static struct cost *likeliest_counted_arc(struct assigner *assigner, const struct arc *sampled)
{
    const struct adjacency *callers = &assigner->callers;
    struct cost *best = NULL;
    int best_rank = -1;

    for (size_t i = callers->starts[sampled->callee]; i < callers->starts[sampled->callee + 1];
         i++) {
        const struct arc *arc = callers->arcs[i];
        struct cost *cost = cost_of(assigner, arc);
        const struct cost *link = cost_between(assigner, sampled->caller, arc->caller);
        int rank = arc->caller == arc->callee ? 0 : link && link->calls ? 2 : 1;
        if (cost->calls &&
            (!best || rank > best_rank || (rank == best_rank && cost->calls > best->calls))) {
            best = cost;
            best_rank = rank;
        }
    }
    return best;
}

static bool lacks_calls(const struct cost *cost)
{
    return has_events(cost) && !cost->calls;
}

static void assign_costs(struct assigner *assigner)
{
    const struct table *arcs = &assigner->model->arcs;

    EACH (const struct arc, arc, arcs) {
        cost_of(assigner, arc)->calls = arc->calls;
        add_events(assigner->model, &cost_of(assigner, arc)->events, ARC_FIGURES(arc), IN_CALLS);
    }
    add_outermost_times(assigner);
    EACH (const struct arc, arc, arcs)
        if (lacks_calls(cost_of(assigner, arc)) ||
            assigner->model->functions[arc->callee].is_inlined)
            give_one_call(assigner, arc);
    EACH (const struct arc, arc, arcs) {
        struct cost *cost = cost_of(assigner, arc);
        if (!lacks_calls(cost))
            continue;
        struct cost *counted = likeliest_counted_arc(assigner, arc);
        for (enum figure figure = 0; counted && figure < FIGURES; figure++)
            counted->events.of[figure] += cost->events.of[figure];
        cost->calls = !counted;
    }
}

static void add_counted_lines(struct assigner *assigner)
{
    const struct model *model = assigner->model;

    table_reserve(&assigner->lines, model->profile->graph.calls.count);
    EACH (const struct call, call, &model->profile->graph.calls) {
        struct chain chain = chain_of_call(model, call);
        if (call->site)
            line_of(assigner, innermost_position(&chain), call->callee)->calls += call->count;
    }
    for (size_t i = 0; i < model->node_count; i++)
        if (has_reach(&model->nodes[i].figures, AT_TOP))
            add_events(model,
                       &line_of(assigner, position_of_node(&model->nodes[i]), NO_INDEX)->events,
                       &model->nodes[i].figures, AT_TOP);
    EACH (const struct code_node, node, &model->code)
        if (node->instructions)
            line_of(assigner, node->position, NO_INDEX)->events.of[INSTRUCTIONS] +=
                node->instructions;
}

static bool is_busier(const struct line_cost *a, const struct line_cost *b)
{
    return a->calls != b->calls ? a->calls > b->calls
                                : a->events.of[SELF_TIME] > b->events.of[SELF_TIME];
}

/* A line with time and no calls hands that to its arc's main line, unless the callee has no count
   that one more call would spoil. The main line gets the rest of the arc's figures. */
static void settle_lines(struct assigner *assigner)
{
    const struct model *model = assigner->model;

    EACH (struct line_cost, line, &assigner->lines) {
        struct cost *cost = cost_between(assigner, line->function, line->callee);
        if (!cost)
            continue;
        if (!cost->main_line || is_busier(line, table_at(&assigner->lines, cost->main_line - 1)))
            cost->main_line = table_index(&assigner->lines, line) + 1;
    }
    EACH (struct line_cost, line, &assigner->lines) {
        struct cost *cost = cost_between(assigner, line->function, line->callee);
        if (!cost || cost->main_line == table_index(&assigner->lines, line) + 1)
            continue;
        if (!is_known(&model->functions[line->callee].figures, CALL_COUNT))
            line->calls = 1;
        else
            cost->calls -= min_of(cost->calls, line->calls);
        for (enum figure figure = 0; line->calls && figure < FIGURES; figure++)
            cost->events.of[figure] -= min_of(cost->events.of[figure], line->events.of[figure]);
    }
    EACH (const struct arc, arc, &model->arcs) {
        const struct cost *cost = cost_of(assigner, arc);
        struct line_cost *line =
            cost->main_line
                ? table_at(&assigner->lines, cost->main_line - 1)
                : line_of(assigner, (struct position){.function = arc->caller}, arc->callee);
        line->calls = cost->calls;
        line->events = cost->events;
    }
}

/* A function's own file comes first. */
static int compare_lines(const void *left, const void *right)
{
    const struct line_cost *a = left;
    const struct line_cost *b = right;

    return FIRST_ORDER(
        compare_ascending(a->function, b->function), compare_ascending(a->path_hash, b->path_hash),
        compare_ascending(a->line, b->line), compare_descending(a->callee, b->callee));
}

struct table callgrind_costs(const struct model *model)
{
    struct assigner assigner = {model, adjacency_of(model, CALLERS),
                                allocate(model->arcs.count, sizeof *assigner.costs),
                                KEYED_TABLE(model_zone(model), struct line_cost, path)};

    add_counted_lines(&assigner);
    assign_costs(&assigner);
    settle_lines(&assigner);
    for (uint32_t i = 0; i < model->function_count; i++)
        if (has_run(&model->functions[i]))
            line_of(&assigner, (struct position){.function = i}, NO_INDEX);
    free(assigner.costs);
    sort_records(&assigner.lines, compare_lines);
    return assigner.lines;
}
